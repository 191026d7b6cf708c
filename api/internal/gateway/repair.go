package gateway

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/tidwall/gjson"
)

// repaired is a prompt, resource or template, or a part of one, without the members that would
// make a strict client refuse the whole list. Unknown members stay.
func repaired(definition gjson.Result) object {
	var kept object
	for key, value := range definition.ForEach {
		if raw := repairedMember(key.Str, value); raw != nil {
			kept = append(kept, member{key.Str, raw})
		}
	}
	return kept
}

// repairedMember returns nil for a value beyond repair.
func repairedMember(key string, value gjson.Result) json.RawMessage {
	ok := true
	switch key {
	case "name", "title", "description", "mimeType", "uri", "uriTemplate", "src":
		ok = value.Type == gjson.String
	case "required":
		ok = value.IsBool()
	case "size":
		var size int64
		ok = value.Type == gjson.Number && json.Unmarshal([]byte(value.Raw), &size) == nil
	case "priority":
		ok = value.Type == gjson.Number && value.Num >= 0 && value.Num <= 1
	case "lastModified":
		_, err := time.Parse(time.RFC3339, value.Str)
		ok = err == nil
	case "theme":
		ok = value.Str == "light" || value.Str == "dark"
	case "audience":
		ok = isListOf(value, func(role gjson.Result) bool { return role.Str == "user" || role.Str == "assistant" })
	case "sizes":
		ok = isListOf(value, func(size gjson.Result) bool { return size.Type == gjson.String })
	case "_meta":
		ok = value.IsObject()
	case "annotations":
		if ok = value.IsObject(); ok {
			return repaired(value).json()
		}
	case "arguments":
		return repairedList(value, "name")
	case "icons":
		return repairedList(value, "src")
	}
	if !ok {
		return nil
	}
	return json.RawMessage(value.Raw)
}

func isListOf(list gjson.Result, valid func(gjson.Result) bool) bool {
	return list.IsArray() && !slices.ContainsFunc(list.Array(), func(item gjson.Result) bool { return !valid(item) })
}

// repairedList keeps the items that have their one required member.
func repairedList(list gjson.Result, required string) json.RawMessage {
	if !list.IsArray() {
		return nil
	}
	var items []json.RawMessage
	for _, item := range list.Array() {
		if kept := repaired(item); kept.get(required) != nil {
			items = append(items, kept.json())
		}
	}
	return array(items)
}
