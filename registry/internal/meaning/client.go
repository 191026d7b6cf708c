package meaning

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/toolrack/toolrack/internal/jsontree"
	"github.com/toolrack/toolrack/registry/internal/mask"
	"github.com/toolrack/toolrack/registry/internal/search"
)

const maxDimensions, maxAnswerBytes = 8192, 16 << 20

// minText is the length in bytes below which a text is not refused for its length.
const minText = 100

// errRefused marks an answer that the texts may have caused, for example by their length or number.
var errRefused = errors.New("the model refused the request")

// API says where a model is. It has the fields of registry.Embeddings, which documents them.
type API struct{ URL, Model, Key string }

// Validate checks the settings. Its errors show neither the URL nor the key, since either may hold a secret.
func (a API) Validate() error {
	base, err := url.Parse(a.URL)
	switch {
	case a.URL == "" && a.Model == "":
		return nil
	case a.URL == "" || a.Model == "":
		return errors.New("the embeddings URL and model (--embeddings-url and --embeddings-model) must be given together")
	case err != nil || base.Hostname() == "" || base.Scheme != "http" && base.Scheme != "https":
		return errors.New("the embeddings URL must be an http or https URL, such as http://127.0.0.1:11434/v1")
	case base.User != nil:
		return errors.New("the embeddings URL must not have a user or password: give the key by itself")
	case strings.HasSuffix(strings.TrimRight(base.Path, "/"), "/embeddings"):
		return errors.New("the embeddings URL must be the API's base URL, without /embeddings at its end")
	case strings.ContainsFunc(a.Key, unicode.IsControl):
		return errors.New("the embeddings key has a control character, such as a line break")
	}
	return nil
}

// A client speaks OpenAI's embeddings API.
type client struct {
	api        API
	endpoint   string
	http       *http.Client
	dimensions atomic.Int64 // of the latest answer, or 0 before the first
}

// newClient needs a valid API.
func newClient(api API) *client {
	base, _ := url.Parse(api.URL)
	return &client{api: api, endpoint: base.JoinPath("embeddings").String(), http: &http.Client{
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: maxQueriesInFlight + 1,
			IdleConnTimeout: 90 * time.Second, // before a firewall forgets the connection, and a search hangs on it
		},
		// The key and the texts go only where the operator has sent them.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// embed returns a vector for each text. Its errors are fit for the log.
func (c *client) embed(ctx context.Context, texts ...string) ([]*search.Vector, error) {
	body := jsontree.MustMarshal(map[string]any{"model": c.api.Model, "input": texts})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint, bytes.NewReader(body))
	if err != nil {
		return nil, c.withoutSecrets(err)
	}
	request.Header.Set("Content-Type", "application/json")
	if c.api.Key != "" {
		request.Header.Set("Authorization", "Bearer "+c.api.Key)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, c.withoutSecrets(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	if err != nil {
		return nil, c.withoutSecrets(err)
	}
	if response.StatusCode != http.StatusOK {
		return nil, c.statusError(response.StatusCode, answer)
	}
	vectors, err := readVectors(answer, len(texts))
	if err == nil {
		c.dimensions.Store(int64(len(vectors[0].Bytes())))
	}
	return vectors, err
}

// embedOne shortens a text until the model takes it. It returns search.Unreadable if the model takes other texts, but no part of this.
func (c *client) embedOne(ctx context.Context, text string) (*search.Vector, error) {
	vectors, err := c.embed(ctx, text)
	if errors.Is(err, errRefused) {
		if _, err := c.embed(ctx, "tool"); err != nil { // then the text is not the cause
			return nil, err
		}
		vectors, err = c.embed(ctx, text) // the model may have recovered in between
	}
	switch {
	case err == nil:
		return vectors[0], nil
	case !errors.Is(err, errRefused):
		return nil, err
	case len(text) <= minText:
		return search.Unreadable, nil
	}
	return c.embedOne(ctx, search.Clip(text, len(text)/2))
}

func (c *client) mask(text string) string { return mask.New([]string{c.api.Key}).Text(text) }

func (c *client) withoutSecrets(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	return errors.New(c.mask(err.Error()))
}

func (c *client) statusError(status int, body []byte) error {
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden: // whose body may quote a part of the key
		return fmt.Errorf("status %d: the key is missing or wrong", status)
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity, http.StatusInternalServerError:
		return fmt.Errorf("%w: status %d: %.300s", errRefused, status, c.mask(string(body)))
	}
	return fmt.Errorf("status %d: %.300s", status, c.mask(string(body)))
}

func readVectors(answer []byte, count int) ([]*search.Vector, error) {
	type item struct {
		Index     int
		Embedding []float32
	}
	var list struct{ Data []item }
	if json.Unmarshal(answer, &list) != nil {
		return nil, errors.New("the answer is not a list of embeddings in OpenAI's format")
	}
	if len(list.Data) != count {
		return nil, fmt.Errorf("%w: the answer has %d embeddings for %d texts", errRefused, len(list.Data), count)
	}
	slices.SortStableFunc(list.Data, func(a, b item) int { return a.Index - b.Index })
	vectors := make([]*search.Vector, count)
	for i, item := range list.Data {
		if n := len(item.Embedding); n == 0 || n > maxDimensions || n != len(list.Data[0].Embedding) {
			return nil, fmt.Errorf("an embedding has %d dimensions, but all must have the same number, from 1 to %d", n, maxDimensions)
		}
		if !slices.ContainsFunc(item.Embedding, func(value float32) bool { return value != 0 }) { // some servers send NaN as null
			return nil, fmt.Errorf("%w: an embedding has only zeros or nulls", errRefused)
		}
		vectors[i] = search.NewVector(item.Embedding)
	}
	return vectors, nil
}
