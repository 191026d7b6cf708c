package panel_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/toolrack/toolrack/panel"
)

func get(handler http.Handler, target string, headers ...string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodGet, target, nil)
	for _, line := range headers {
		name, value, _ := strings.Cut(line, ": ")
		request.Header.Set(name, value)
	}
	recorder := httptest.NewRecorder()
	handler.ServeHTTP(recorder, request)
	return recorder
}

func TestSourcesAreServedAsTheyAreWithinTheBudget(t *testing.T) {
	handler := panel.Handler()
	entries, err := os.ReadDir("src")
	if err != nil {
		t.Fatal(err)
	}
	total := 0
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".d.ts") {
			continue
		}
		want, err := os.ReadFile("src/" + entry.Name())
		if err != nil {
			t.Fatal(err)
		}
		answer := get(handler, "/"+entry.Name(), "Accept-Encoding: br, gzip;q=0.5")
		total += answer.Body.Len()
		reader, err := gzip.NewReader(answer.Body)
		if err != nil {
			t.Fatalf("%s: %v", entry.Name(), err)
		}
		if got, _ := io.ReadAll(reader); !bytes.Equal(got, want) {
			t.Errorf("%s differs when gzipped", entry.Name())
		}
		if got := get(handler, "/"+entry.Name(), "Accept-Encoding: gzip;q=0").Body.Bytes(); !bytes.Equal(got, want) {
			t.Errorf("%s differs for a client that refuses gzip", entry.Name())
		}
	}
	if total > 60_000 {
		t.Errorf("the panel is %d bytes compressed; its budget is 60,000", total)
	}
}

func TestHeaders(t *testing.T) {
	handler := panel.Handler()
	header := get(handler, "/function-browser.js").Header()
	for name, want := range map[string]string{
		"Content-Type":                "text/javascript",
		"Content-Security-Policy":     "default-src 'none'; script-src 'self';",
		"X-Content-Type-Options":      "nosniff",
		"Access-Control-Allow-Origin": "*",
		"Vary":                        "Accept-Encoding",
	} {
		if got := header.Get(name); !strings.HasPrefix(got, want) {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	known := "If-None-Match: " + header.Get("ETag")
	if code := get(handler, "/function-browser.js", known).Code; code != http.StatusNotModified {
		t.Errorf("a known ETag got %d", code)
	}
	if code := get(handler, "/function-browser.js", known, "Accept-Encoding: gzip").Code; code != http.StatusOK {
		t.Errorf("the ETag of another encoding got %d", code)
	}
}

func TestRoutes(t *testing.T) {
	for _, test := range []struct {
		prefix, target string
		code           int
		location       string
	}{
		{"", "/", http.StatusOK, ""},
		{"/ops/rack", "/ops/rack/", http.StatusOK, ""},
		{"/ops/rack/", "/ops/rack/?a=b", http.StatusOK, ""},
		{"/ops/rack/", "/ops/rack/app.js", http.StatusOK, ""},
		{"/ops/rack", "/ops/rack", http.StatusTemporaryRedirect, "./rack/"},
		{"", "/shapes.d.ts", http.StatusNotFound, ""},
		{"", "/package.json", http.StatusNotFound, ""},
		{"", "/../panel.go", http.StatusNotFound, ""},
	} {
		answer := get(http.StripPrefix(test.prefix, panel.Handler()), test.target)
		if location := answer.Header().Get("Location"); answer.Code != test.code || location != test.location {
			t.Errorf("%s under %q: got %d %q, want %d %q", test.target, test.prefix, answer.Code, location, test.code, test.location)
		}
	}

	recorder := httptest.NewRecorder()
	panel.Handler().ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, "/", nil))
	if recorder.Code != http.StatusMethodNotAllowed {
		t.Errorf("POST got %d", recorder.Code)
	}
}
