package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolrack/toolrack/internal/jsontree"
	"github.com/toolrack/toolrack/registry"
)

// answerTimeout bounds every request but a tool call.
const answerTimeout = time.Minute

// An apiClient talks to the API of one running server.
type apiClient struct {
	baseURL    string
	client     *http.Client
	selfSigned bool // its tokens come from the local secret
}

// apiClient connects to the server that the flags name. See connect for scope and profile.
func (c *clientFlags) apiClient(scope, profile string) (*apiClient, error) {
	baseURL, client, err := c.connect(scope, profile)
	return &apiClient{baseURL, client, c.token == ""}, err
}

// get makes one request, as an admin unless --token says otherwise.
func (c *clientFlags) get(cmd *cobra.Command, path string, answer any) (json.RawMessage, error) {
	s, err := c.apiClient("admin", "")
	if err != nil {
		return nil, err
	}
	return s.fetch(cmd.Context(), http.MethodGet, path, answer)
}

// withQuery adds the parameters that have a value to a path.
func withQuery(path string, parameters map[string]string) string {
	query := url.Values{}
	for key, value := range parameters {
		if value != "" {
			query.Set(key, value)
		}
	}
	return path + "?" + query.Encode()
}

// fetch sends a request with no body, and returns the response's body. It also decodes the body into answer, unless
// that is nil.
func (s *apiClient) fetch(ctx context.Context, method, path string, answer any) (json.RawMessage, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, answerTimeout, fmt.Errorf("no answer within %s", answerTimeout))
	defer cancel()
	resp, err := s.send(ctx, method, path, "application/json", nil)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, s.unreachable(err)
	}
	if answer != nil && json.Unmarshal(body, answer) != nil {
		return nil, s.notToolrack(resp)
	}
	return body, nil
}

// submit sends a value as JSON, and ignores the answer's body.
func (s *apiClient) submit(ctx context.Context, method, path string, value any) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	resp, err := s.send(ctx, method, path, "application/json", jsontree.MustMarshal(value))
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

// send returns a successful response, and turns any other into an error. The path is relative to /api/v2.
func (s *apiClient) send(ctx context.Context, method, path, accept string, body []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, s.baseURL+"/api/v2"+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", accept)
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	resp, err := s.client.Do(req)
	if err != nil {
		return nil, s.unreachable(err)
	}
	if resp.StatusCode < http.StatusMultipleChoices {
		return resp, nil
	}
	defer resp.Body.Close()
	var refusal registry.Error
	if json.NewDecoder(resp.Body).Decode(&refusal) != nil || refusal.Code == "" || refusal.Message == "" {
		return nil, s.notToolrack(resp)
	}
	if resp.StatusCode == http.StatusUnauthorized && s.selfSigned {
		return nil, errors.New("the server has another secret: set TOOLRACK_SECRET as it is set for the server, or pass --token")
	}
	return nil, &refusal
}

func (s *apiClient) unreachable(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return fmt.Errorf("cannot reach %s: %w", s.baseURL, err)
}

// notToolrack returns the error for a response that did not come from Toolrack's API.
func (s *apiClient) notToolrack(resp *http.Response) error {
	if to := resp.Header.Get("Location"); to != "" {
		return fmt.Errorf("%s redirects to %s: if you trust that server, name it with --url", s.baseURL, to)
	}
	return fmt.Errorf("%s does not answer as Toolrack does (%s, %s)", s.baseURL, resp.Status, cmp.Or(resp.Header.Get("Content-Type"), "no content type"))
}
