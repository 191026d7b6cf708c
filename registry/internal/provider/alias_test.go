package provider

import (
	"regexp"
	"strings"
	"testing"
)

// Agents keep aliases, so these values must hold in every release.
func TestAlias(t *testing.T) {
	for _, c := range []struct{ server, tool, want string }{
		{"", "shell", "shell"},
		{"github", "get_me", "github__get_me"},
		{"a", "_b", "a___b_-5755fcc4a1"},
		{"a", "b__c", "a__b__c_-4586eac225"},
		{"a_", "b", "a___b_-dcd870fd18"},
		{"a__b", "c", "a__b__c_-bf3c0c39c6"},
		{"1password", "read", "_1password__read_-f00330ed4d"},
		{"docs", "pages.get", "docs__pages_get_-4e64a2ea40"},
		{"docs", "搜索", "docs_____-7a504ccffe"},
		{"", "my tool", "my_tool_-1dd61fdcf7"},
		{"s", strings.Repeat("x", 61), "s__" + strings.Repeat("x", 61)},
		{"a-very-long-name-for-one-single-server", "list_pull_request_review_comments", "a-very-long-__list_pull_request_revi_-d44f5cecc8"},
	} {
		if got := Alias(c.server, c.tool); got != c.want {
			t.Errorf("Alias(%q, %q) = %q, want %q", c.server, c.tool, got, c.want)
		}
	}
}

func TestAliasesAreValidAndDistinct(t *testing.T) {
	names := []string{""}
	for i := 0; len(names[i]) < 3; i++ {
		for _, next := range []string{"a", "_", "-", "1", ".", "é"} {
			names = append(names, names[i]+next)
		}
	}
	long := strings.Repeat("x", 70)
	names = append(names, "a__a", long+"a", long+"b", strings.TrimPrefix(Alias("a", "."), "a__"))

	valid := regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_-]{0,63}$`)
	owners := map[string][2]string{}
	for _, server := range names {
		for _, tool := range names {
			alias := Alias(server, tool)
			if other, taken := owners[alias]; taken || !valid.MatchString(alias) {
				t.Fatalf("%q and %q give %q, which is invalid or belongs to %q", server, tool, alias, other)
			}
			owners[alias] = [2]string{server, tool}
		}
	}
}
