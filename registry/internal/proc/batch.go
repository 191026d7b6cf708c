package proc

import (
	"fmt"
	"path/filepath"
	"strings"
)

// This file serves Windows. It builds everywhere so that it is tested everywhere.

func isBatchFile(path string) bool {
	// Windows ignores trailing dots and spaces in a name.
	extension := strings.ToLower(filepath.Ext(strings.TrimRight(path, ". ")))
	return extension == ".cmd" || extension == ".bat"
}

// batchCommandLine is the cmd.exe command line that runs script with args as
// plain text. The usual Windows quoting would let an argument run commands.
func batchCommandLine(script string, args []string) (string, error) {
	words := make([]string, 0, 1+len(args))
	for _, word := range append([]string{script}, args...) {
		if strings.ContainsAny(word, "\r\n\x00") {
			return "", fmt.Errorf("%s is a batch file, which cannot take an argument with a line break or NUL", script)
		}
		words = append(words, quoteForBatch(word))
	}
	return `cmd.exe /d /e:on /v:off /s /c "` + strings.Join(words, " ") + `"`, nil
}

func quoteForBatch(word string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:@"
	if word != "" && strings.Trim(word, plain) == "" {
		return word
	}
	quoted := []byte{'"'}
	backslashes := 0 // the program behind the script halves those before a quote
	for _, c := range []byte(word) {
		switch c {
		case '"':
			// Doubled, it leaves cmd.exe inside the quotes; \" would not.
			quoted = append(quoted, strings.Repeat(`\`, backslashes)+`""`...)
		case '%':
			// An empty slice of %cd% after it keeps it from opening a variable.
			quoted = append(quoted, "%%cd:~,%"...)
		default:
			quoted = append(quoted, c)
		}
		if backslashes++; c != '\\' {
			backslashes = 0
		}
	}
	return string(quoted) + strings.Repeat(`\`, backslashes) + `"`
}
