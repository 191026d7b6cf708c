package api_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"

	"github.com/toolrack/toolrack/api"
	"github.com/toolrack/toolrack/panel"
	"github.com/toolrack/toolrack/registry"
)

// Under a prefix, the panel's files are open and the API needs a token.
func ExampleNew() {
	reg, err := registry.Open(context.Background(), registry.Options{})
	if err != nil {
		panic(err)
	}
	defer reg.Close()
	secret := []byte(rand.Text() + rand.Text())
	token, err := api.Token{Scope: "read"}.Sign(secret)
	if err != nil {
		panic(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/tools/", http.StripPrefix("/tools", api.New(reg, api.Options{Secret: secret, Panel: panel.Handler()})))

	get := func(path, token string) {
		request, response := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+token)
		mux.ServeHTTP(response, request)
		fmt.Println(response.Code, path)
	}
	get("/tools/", "")
	get("/tools/api/v2/tools", "")
	get("/tools/api/v2/tools", token)
	// Output:
	// 200 /tools/
	// 401 /tools/api/v2/tools
	// 200 /tools/api/v2/tools
}
