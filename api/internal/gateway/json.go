package gateway

import (
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/toolrack/toolrack/api/internal/reply"
)

// An object is a JSON object whose members keep their order and their text.
type object []member

type member struct {
	key   string
	value json.RawMessage
}

// parseObject is empty for anything but an object. The values share the text's memory.
func parseObject(text json.RawMessage) object {
	var o object
	if parsed := gjson.ParseBytes(text); parsed.IsObject() {
		for key, value := range parsed.ForEach {
			o = append(o, member{key.Str, text[value.Index : value.Index+len(value.Raw)]})
		}
	}
	return o
}

func (o object) index(key string) int {
	return slices.IndexFunc(o, func(m member) bool { return m.key == key })
}

func (o object) get(key string) json.RawMessage {
	if i := o.index(key); i >= 0 {
		return o[i].value
	}
	return nil
}

func (o object) set(key string, value json.RawMessage) object {
	if i := o.index(key); i >= 0 {
		o[i].value = value
		return o
	}
	return append(o, member{key, value})
}

func (o object) json() json.RawMessage {
	text := []byte{'{'}
	for i, m := range o {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(append(append(text, reply.JSON(m.key)...), ':'), m.value...)
	}
	return append(text, '}')
}

func array(items []json.RawMessage) json.RawMessage {
	text := []byte{'['}
	for i, item := range items {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(text, item...)
	}
	return append(text, ']')
}
