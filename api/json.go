package api

import (
	"cmp"
	"encoding/json"

	"github.com/toolrack/toolrack/api/internal/reply"
)

// jsonText is for values that always encode.
func jsonText(v any) string { return string(reply.JSON(v)) }

// orEmpty makes a list encode as [] and never as null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

// A jsonObject is built from keys and values that are already JSON, so that they keep their bytes.
type jsonObject []byte

// add takes an empty value for null.
func (o *jsonObject) add(key, value string) {
	*o = append(append(*o, ','), key...)
	*o = append(append(*o, ':'), cmp.Or(value, "null")...)
}

func (o jsonObject) close() json.RawMessage {
	if len(o) == 0 {
		return json.RawMessage("{}")
	}
	o[0] = '{'
	return json.RawMessage(append(o, '}'))
}
