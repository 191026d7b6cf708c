package builtin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/toolrack/toolrack/internal/jsontree"
)

// maxOutput is the most text, in bytes, that one call returns beside its notes.
const maxOutput = 128 << 10

type callResult struct {
	Content    []block         `json:"content"`
	Structured json.RawMessage `json:"structuredContent,omitempty"`
	IsError    bool            `json:"isError,omitempty"`
}

type block struct {
	Type     string  `json:"type"`
	Text     *string `json:"text,omitempty"`
	Data     []byte  `json:"data,omitempty"`
	MIMEType string  `json:"mimeType,omitempty"`
}

// Text is a result of one text block.
func Text(text string) json.RawMessage {
	return encode(callResult{Content: textBlock(text)})
}

// Failure is an isError result.
func Failure(err error) json.RawMessage {
	return encode(callResult{Content: textBlock(err.Error()), IsError: true})
}

// Structured is a result that carries a JSON value both as text and as structuredContent.
func Structured(value json.RawMessage) json.RawMessage {
	return encode(callResult{Content: textBlock(string(value)), Structured: value})
}

func textBlock(text string) []block { return []block{{Type: "text", Text: &text}} }

func encode(value any) json.RawMessage {
	encoded, err := jsontree.Marshal(value)
	if err != nil {
		return Failure(err) // only invalid raw JSON gets here
	}
	return encoded
}

// withNote appends a note from the tool, in square brackets and on its own line.
func withNote(text, format string, args ...any) string {
	if text != "" && text[len(text)-1] != '\n' {
		text += "\n"
	}
	return text + "[" + fmt.Sprintf(format, args...) + "]"
}

// runeStart moves an offset back, so that cutting there splits no character.
func runeStart(text []byte, at int) int {
	for i := at; i >= 0 && i > at-utf8.UTFMax; i-- {
		if i == len(text) || utf8.RuneStart(text[i]) {
			return i
		}
	}
	return at
}

// A timeLimitError is a [context.DeadlineExceeded] in words for the caller.
type timeLimitError struct{ limit time.Duration }

func (e timeLimitError) Error() string { return "stopped at the time limit of " + e.limit.String() }
func (timeLimitError) Unwrap() error   { return context.DeadlineExceeded }

func withTimeLimit(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, timeLimitError{limit})
}

// whyStopped returns ctx's error, or its cause if that describes a time limit.
func whyStopped(ctx context.Context) error {
	if cause := context.Cause(ctx); interrupted(cause) {
		return cause
	}
	return ctx.Err()
}

func interrupted(err error) bool {
	return errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}
