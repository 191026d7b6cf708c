package registry

import (
	"os"
	"strings"
	"testing"
)

func TestTheGuideShowsTheCompiledExample(t *testing.T) {
	read := func(path string) string { return strings.ReplaceAll(string(must(os.ReadFile(path))), "\r\n", "\n") }
	asProgram := strings.NewReplacer("package api_test", "package main", "func Example()", "func main()")
	if !strings.Contains(read("../docs/library.md"), "```go\n"+asProgram.Replace(read("../api/example_test.go"))+"```") {
		t.Error("the program in docs/library.md differs from api/example_test.go")
	}
}
