package meaning

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/internal/toymodel"
)

func TestBadSettingsAreNamedAndNotShown(t *testing.T) {
	for api, want := range map[API]string{
		{URL: "http://127.0.0.1/v1"}:                       "together",
		{Model: "m"}:                                       "together",
		{URL: "127.0.0.1:1/secret", Model: "m"}:            "http or https",
		{URL: "ftp://127.0.0.1/secret", Model: "m"}:        "http or https",
		{URL: "http://me:secret@127.0.0.1", Model: "m"}:    "password",
		{URL: "http://127.0.0.1/embeddings/", Model: "m"}:  "base URL",
		{URL: "http://127.0.0.1", Model: "m", Key: "\x00"}: "control character",
	} {
		if got := fmt.Sprint(api.Validate()); !strings.Contains(got, want) || strings.Contains(got, "secret") {
			t.Errorf("%+v: %s, want %q", api, got, want)
		}
	}
}

func TestBadAnswersAreNamedWithoutTheKey(t *testing.T) {
	server := toymodel.Start(t)
	c := newClient(API{URL: server.URL + "/?token=secret", Model: "m", Key: toymodel.Key})
	defer c.http.CloseIdleConnections()
	for _, bad := range []struct {
		status     int
		body, want string
	}{
		{200, "<html>", "OpenAI's format"},
		{200, `{"data":[{"embedding":[1e99]},{"embedding":[1]}]}`, "OpenAI's format"},
		{200, `{"data":[{"embedding":[1]}]}`, "1 embeddings for 2 texts"},
		{200, `{"data":[{},{}]}`, "0 dimensions"},
		{200, `{"data":[{"embedding":[1]},{"embedding":[1,2]}]}`, "2 dimensions"},
		{200, `{"data":[{"embedding":[` + strings.Repeat("1,", maxDimensions) + `1]},{}]}`, "8193 dimensions"},
		{200, `{"data":[{"embedding":[1,1]},{"embedding":[0,null]}]}`, "only zeros"},
		{401, "Incorrect key toy-key-01***89", "key is missing or wrong"},
		{404, "no such model for " + toymodel.Key, "status 404: no such model for"},
		{500, strings.Repeat("x", 290) + toymodel.Key, "status 500"},
		{307, "", "status 307"},
		{0, "", "EOF"},
	} {
		server.SetFault(func(w http.ResponseWriter, r *http.Request, _ []string) bool {
			if bad.status == 0 {
				panic(http.ErrAbortHandler)
			}
			w.Header().Set("Location", r.URL.Path)
			w.Header().Set("Connection", "close")
			w.WriteHeader(bad.status)
			fmt.Fprint(w, bad.body)
			return true
		})
		_, err := c.embed(t.Context(), "a", "b")
		if got := fmt.Sprint(err); !strings.Contains(got, bad.want) || strings.Contains(got, "toy-key") || strings.Contains(got, "secret") {
			t.Errorf("%d %.40s: %s, want %q", bad.status, bad.body, got, bad.want)
		}
	}
}
