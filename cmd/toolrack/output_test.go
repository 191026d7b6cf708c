package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestTablesLineUpOnScreen(t *testing.T) {
	long := strings.Repeat("x", 65)
	out := newTable("NAME", "STATE")
	for _, name := range []string{"日本語", "cafe\u0301", long} {
		out.add(name, "ready")
	}
	var got strings.Builder
	cmd := &cobra.Command{}
	cmd.SetOut(&got)
	want := "NAME    STATE\n日本語  ready\ncafe\u0301    ready\n" + long + "  ready\n"
	if err := out.print(cmd, ""); err != nil || got.String() != want {
		t.Errorf("got %v and\n%swant\n%s", err, &got, want)
	}
}
