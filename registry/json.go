package registry

import (
	"bytes"
	"encoding/json"

	"github.com/tidwall/gjson"
)

// marshal is json.Marshal that leaves <, > and & as they are.
func marshal(v any) (json.RawMessage, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}

// encode is for this package's own values, which always encode.
func encode(v any) json.RawMessage {
	encoded, err := marshal(v)
	if err != nil {
		panic(err)
	}
	return encoded
}

// member returns a member of an object without copying it, or nil.
func member(object json.RawMessage, key string) json.RawMessage {
	found := gjson.GetBytes(object, key)
	if !found.Exists() {
		return nil
	}
	end := found.Index + len(found.Raw)
	return object[found.Index:end:end]
}

// text returns a string member, or "" if it is missing or of another type.
func text(object json.RawMessage, key string) string { return gjson.GetBytes(object, key).Str }

// boolean returns a boolean member, or nil if it is missing or of another type.
func boolean(object json.RawMessage, key string) *bool {
	if found := gjson.GetBytes(object, key); found.IsBool() {
		return new(found.Bool())
	}
	return nil
}
