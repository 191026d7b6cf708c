package gateway

import (
	"net/http"
	"regexp"
	"testing"
)

func TestLongNamesAreShortenedOnRequest(t *testing.T) {
	const long = "list_every_open_pull_request_of_the_"
	r := newRig(t, `{"tools": [{"name": "`+long+`team", "inputSchema": {"type": "object"}}, {"name": "`+long+`user", "inputSchema": {"type": "object"}}]}`)
	for _, version := range []string{legacy, modern} {
		want(t, r.wire(version, "").ask("tools/list", ""), `"odd__`+long+`team"`)

		w := r.wire(version, "max_name_length=30")
		list := w.ask("tools/list", "")
		want(t, list, `"fx__echo"`, "!"+long)
		names := regexp.MustCompile(`odd__list_every_op_-\w{10}`).FindAllString(list, -1)
		if len(names) != 2 || names[0] == names[1] {
			t.Fatalf("the shortened names are %q in %s", names, list)
		}
		want(t, w.call(names[1], `{"a":1}`), `{"a":1}`, `!"isError":true`)
		want(t, r.wire(version, "max_name_length=30&mode=search").call("describe_tool", `{"name":"`+names[1]+`"}`), names[1], `!"isError":true`)
		w.rig = r.replica()
		want(t, w.call(names[0], `{"a":2}`), `{"a":2}`, `!"isError":true`)
	}
	want(t, drain(wire{rig: r, query: "max_name_length=5"}.open(http.MethodPost, hello)), "400 ", "at least 24")
}
