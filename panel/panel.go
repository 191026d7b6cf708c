// Package panel serves the FunctionBrowser: Toolrack's web panel, and the
// <function-browser> element that other pages can embed.
package panel

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"

	"github.com/toolrack/toolrack/internal/accept"
)

//go:embed src/*.html src/*.js src/*.css src/*.svg
var sources embed.FS

// policy admits the panel's own files and API, and the images and audio that results carry inline.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; " +
	"img-src 'self' data:; media-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// Handler serves the panel's files, which need no token. The page looks for
// the API at api/v2/ beside itself, so mount both under the same prefix, with
// [http.StripPrefix].
func Handler() http.Handler {
	// A directory that was embedded can always be read.
	entries, _ := sources.ReadDir("src")
	files := make(site, len(entries))
	for _, entry := range entries {
		files[entry.Name()] = sync.OnceValue(func() file { return load(entry.Name()) })
	}
	return files
}

// site holds the files by name; each is compressed when it is first asked for.
type site map[string]func() file

type file struct {
	plain, gzipped []byte
	hash           string
}

func load(name string) file {
	// Neither an embedded file nor a bytes.Buffer can fail.
	plain, _ := sources.ReadFile("src/" + name)
	var gzipped bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&gzipped, gzip.BestCompression)
	_, _ = writer.Write(plain)
	_ = writer.Close()
	return file{plain: plain, gzipped: gzipped.Bytes(), hash: fmt.Sprintf("%.12x", sha256.Sum256(plain))}
}

func (s site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Access-Control-Allow-Origin", "*")
	header.Set("Cross-Origin-Resource-Policy", "cross-origin")

	name := strings.TrimPrefix(r.URL.Path, "/")
	if name == "" {
		name = "index.html"
	}
	open, found := s[name]
	switch {
	case !found:
		http.NotFound(w, r)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		header.Set("Allow", "GET, HEAD")
		http.Error(w, "the panel's files can only be read", http.StatusMethodNotAllowed)
	case r.URL.Path == "" && lacksSlash(r) != "":
		header.Set("Location", "./"+lacksSlash(r)+"/")
		w.WriteHeader(http.StatusTemporaryRedirect)
	default:
		header.Set("Content-Type", contentType(name))
		open().serve(w, r)
	}
}

// lacksSlash returns the last segment of the path that the browser asked for.
// Unless that is empty, the page's relative URLs would miss the prefix.
func lacksSlash(r *http.Request) string {
	asked, _, _ := strings.Cut(r.RequestURI, "?")
	_, last := path.Split(asked)
	return last
}

func (f file) serve(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	body, tag := f.plain, f.hash
	if accept.Gzip(r.Header.Get("Accept-Encoding")) {
		body, tag = f.gzipped, f.hash+"-gzip"
		header.Set("Content-Encoding", "gzip")
	}
	header.Set("ETag", strconv.Quote(tag))
	header.Set("Cache-Control", "no-cache")
	header.Add("Vary", "Accept-Encoding")
	if strings.Contains(r.Header.Get("If-None-Match"), strconv.Quote(tag)) {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	header.Set("Content-Length", strconv.Itoa(len(body)))
	_, _ = w.Write(body)
}

// contentType does not ask the system, whose table on Windows may call a script plain text.
func contentType(name string) string {
	switch path.Ext(name) {
	case ".js":
		return "text/javascript; charset=utf-8"
	case ".css":
		return "text/css; charset=utf-8"
	case ".svg":
		return "image/svg+xml"
	default:
		return "text/html; charset=utf-8"
	}
}
