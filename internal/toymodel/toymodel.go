// Package toymodel gives tests an embeddings server that knows a few topics.
package toymodel

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Key is what the server expects as its bearer token.
const Key = "toy-key-0123456789"

// Each topic is a dimension.
var topics = [][]string{{"refund", "money"}, {"elevation", "summit"}, {"weather", "umbrella"}, {"violin", "sonata"}}

// A Fault answers a request in the model's place, and reports whether it has.
type Fault func(w http.ResponseWriter, r *http.Request, texts []string) bool

// Down is the Fault of a model that answers nothing but errors.
func Down(w http.ResponseWriter, _ *http.Request, _ []string) bool {
	w.WriteHeader(http.StatusServiceUnavailable)
	return true
}

// Server speaks OpenAI's embeddings API on loopback.
type Server struct {
	URL string

	mu      sync.Mutex
	fault   Fault
	padding int
	texts   []string
}

// Start returns a server that ends with the test.
func Start(t testing.TB) *Server {
	s, routes := &Server{}, http.NewServeMux()
	routes.HandleFunc("POST /v1/embeddings", s.embed)
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	s.URL = server.URL + "/v1"
	return s
}

// SetFault replaces the fault. Nil is none.
func (s *Server) SetFault(fault Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault = fault
}

// Grow makes the vectors one dimension longer, as if the model were swapped.
func (s *Server) Grow() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.padding++
}

// Texts returns all that the server was sent.
func (s *Server) Texts() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.texts)
}

func (s *Server) embed(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Model string
		Input []string
	}
	if json.NewDecoder(r.Body).Decode(&request) != nil || request.Model == "" || r.Header.Get("Authorization") != "Bearer "+Key {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	s.mu.Lock()
	s.texts = append(s.texts, request.Input...)
	fault, padding := s.fault, s.padding
	s.mu.Unlock()
	if fault != nil && fault(w, r, request.Input) {
		return
	}
	var data []map[string]any
	for i, text := range slices.Backward(request.Input) { // the API promises no order
		vector := make([]float32, len(topics)+2+padding)
		for dimension, topic := range topics {
			if slices.ContainsFunc(topic, func(word string) bool { return strings.Contains(text, word) }) {
				vector[dimension] = 1
			}
		}
		if !slices.Contains(vector, 1) { // all zeros would be refused, so "no topic" has a dimension for tools, which have a colon, and one for queries
			vector[len(topics)+min(1, strings.Count(text, ":"))] = 1
		}
		data = append(data, map[string]any{"index": i, "embedding": vector})
	}
	_ = json.NewEncoder(w).Encode(map[string]any{"data": data}) // the client may have left
}
