// Package config reads Toolrack's own config files, and those of other MCP hosts, into one shape.
//
// A file of any format is parsed into a tree of nodes. Its servers are found by shape, each entry is
// normalised to Toolrack's own keys, and that entry is resolved against its variables into a [Server].
package config

import "encoding/json"

// A Config is the sum of some config files.
type Config struct {
	Servers  []Server // sorted by name
	Tools    []Tool   // sorted by name
	Profiles map[string]Profile
	Kinds    map[string]string // tool name -> search, read or action
	Files    []string          // absolute: every config, companion and env file read or looked for
	Warnings []string          // those that belong to no server
}

// A Tool is a declared built-in.
type Tool struct {
	Name, Desc, Instructions      string
	BlockTypes, Requires, Command []string
	OptIn                         bool
	InputSchema, Annotations      json.RawMessage // nil when not declared
}
