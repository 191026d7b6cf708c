// Package accept reads which encodings an HTTP client takes.
package accept

import (
	"strconv"
	"strings"
)

// Gzip reports whether the value of an Accept-Encoding header names gzip, with no weight or a valid one above zero.
func Gzip(acceptEncoding string) bool {
	for item := range strings.SplitSeq(acceptEncoding, ",") {
		coding, weight, weighted := strings.Cut(item, ";")
		if strings.EqualFold(strings.TrimSpace(coding), "gzip") {
			if !weighted {
				return true
			}
			q, _ := strconv.ParseFloat(strings.Trim(weight, " qQ="), 64)
			return q > 0
		}
	}
	return false
}
