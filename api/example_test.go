package api_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"net/http"

	"github.com/toolrack/toolrack/api"
	"github.com/toolrack/toolrack/panel"
	"github.com/toolrack/toolrack/registry"
)

type greeting struct {
	Name string `json:"name" jsonschema:"Whom to greet."`
}

func greet(_ context.Context, in greeting) (string, error) { return "Hello, " + in.Name, nil }

func Example() {
	reg, err := registry.Open(context.Background(), registry.Options{
		Servers: map[string]registry.ServerConfig{
			"memory": {Command: "npx", Args: []string{"-y", "@modelcontextprotocol/server-memory"}},
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer reg.Close()
	if err := registry.Register(reg, registry.Builtin{Name: "greet", Desc: "Greet someone."}, greet); err != nil {
		log.Panic(err)
	}

	secret := []byte(rand.Text() + rand.Text())
	token, err := api.Token{Scope: "call"}.Sign(secret)
	if err != nil {
		log.Panic(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/tools/", http.StripPrefix("/tools", api.New(reg, api.Options{Secret: secret, Panel: panel.Handler()})))

	fmt.Println("http://127.0.0.1:8080/tools/#token=" + token)
	log.Print(http.ListenAndServe("127.0.0.1:8080", mux))
}
