// Package reply has what the REST API and the gateway answer alike: errors with a stable code, and JSON.
package reply

import (
	"bytes"
	"encoding/json"
)

// Line encodes a value as one line of JSON, and leaves <, > and & as they are.
func Line(v any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return out.Bytes(), err
}

// JSON is Line without the line break, for values that always encode.
func JSON(v any) json.RawMessage {
	line, err := Line(v)
	if err != nil {
		panic(err)
	}
	return line[:len(line)-1]
}
