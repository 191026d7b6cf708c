package words

import (
	"slices"
	"strings"
	"testing"
)

func TestSplit(t *testing.T) {
	for text, want := range map[string]string{
		"getHTTPStatus":        "get http status",
		"API-get_user.v2":      "api get user v2",
		"listURLsByID":         "list urls by id",
		"getAsset":             "get asset",
		"S3Bucket":             "s3 bucket",
		"  Créer un ÉVÉNEMENT": "créer un événement",
		"获取PDF文件":              "获取 pdf 文件",
		"データベース、検索":            "データベース 検索",
		"a\xffb":               "a b",
		"--":                   "",
	} {
		if got := strings.Join(slices.Collect(Split(text)), " "); got != want {
			t.Errorf("%q splits into %q, want %q", text, got, want)
		}
	}
}
