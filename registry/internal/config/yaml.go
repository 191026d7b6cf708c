package config

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"
)

// What aliases may add to a YAML file, in bytes, with each value counted as nodeCost plus its text.
const (
	aliasAllowance = 16 << 20
	nodeCost       = 64
)

// parseYAML reads a YAML file. Several documents in it count as one.
func (d *document) parseYAML() (*node, error) {
	var root *node
	reader := yamlReader{document: d}
	for decoder := yaml.NewDecoder(bytes.NewReader(d.text)); ; {
		var parsed yaml.Node
		err := decoder.Decode(&parsed)
		if errors.Is(err, io.EOF) {
			return root, nil
		}
		if err != nil {
			return nil, d.yamlError(err)
		}
		next, err := reader.convert(parsed.Content[0], 1, false)
		switch {
		case err != nil:
			return nil, err
		case next.absent():
		case root == nil:
			root = next
		case root.is(mapNode) && next.is(mapNode):
			root.members = append(root.members, next.members...)
		default:
			return nil, d.errorAt(next.at, errors.New("each of several YAML documents must be a map"))
		}
	}
}

func (d *document) yamlError(err error) error {
	fault, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return d.syntaxError(position{}, err.Error())
	}
	at := position{fault.Mark.Index, fault.Mark.Line, fault.Mark.Column}
	if strings.Contains(fault.Message, "max depth") {
		return d.errorAt(at, errTooDeep)
	}
	return d.syntaxError(at, strings.TrimSpace(fault.Message+" "+fault.ContextMsg))
}

type yamlReader struct {
	*document
	aliasBytes int
}

func (r *yamlReader) convert(y *yaml.Node, depth int, aliased bool) (*node, error) {
	n := &node{text: y.Value, at: position{line: y.Line, column: y.Column}}
	if aliased {
		if r.aliasBytes += nodeCost + len(y.Value); r.aliasBytes > aliasAllowance {
			return nil, r.errorAt(n.at, errors.New("aliases expand to more than the limit of 16 MiB"))
		}
	}
	switch y.Kind {
	case yaml.AliasNode:
		return r.convert(y.Alias, depth, true)
	case yaml.ScalarNode:
		return n, r.typeScalar(n, y)
	}
	if depth > maxDepth {
		return nil, r.errorAt(n.at, errTooDeep)
	}
	var children []*node
	for _, child := range y.Content {
		converted, err := r.convert(child, depth+1, aliased)
		if err != nil {
			return nil, err
		}
		children = append(children, converted)
	}
	if y.Kind == yaml.SequenceNode {
		n.kind, n.items = listNode, children
		return n, nil
	}
	n.kind = mapNode
	var merged []*node
	for i := 0; i+1 < len(children); i += 2 {
		if key, value := children[i], children[i+1]; y.Content[i].ShortTag() == "!!merge" {
			merged = append(append(merged, value), value.items...)
		} else {
			n.members = append(n.members, member{key.text, value})
		}
	}
	inherit(n, merged)
	return n, nil
}

func (r *yamlReader) typeScalar(n *node, y *yaml.Node) error {
	switch tag := y.ShortTag(); {
	case tag == "!!null":
	case tag == "!!bool":
		n.kind, n.text = boolNode, newBool(strings.EqualFold(y.Value, "true")).text
	case tag == "!!int", tag == "!!float", y.Style == 0 && isJSONNumber(y.Value):
		n.kind = numberNode
	case strings.HasPrefix(tag, "!!"):
		n.kind = textNode
	default:
		return r.errorAt(n.at, errors.New("YAML tags are not supported; text that begins with ! needs quotes"))
	}
	return nil
}

// inherit gives n the members of the maps behind its merge keys (<<) that it does not have itself.
func inherit(n *node, merged []*node) {
	if len(merged) == 0 {
		return
	}
	seen := map[string]bool{}
	for _, m := range n.members {
		seen[m.key] = true
	}
	for _, source := range merged {
		for _, m := range source.fields() {
			if !seen[m.key] {
				seen[m.key], n.members = true, append(n.members, m)
			}
		}
	}
}
