package config

import (
	"errors"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// parseTOML builds the tree from the parser's own nodes, which keep order and digits, and then
// leaves it to the decoder to say whether the text is valid.
func (d *document) parseTOML() (*node, error) {
	reader := tomlReader{children: map[tomlKey]*node{}}
	root := newMap()
	table, depth := root, 1
	var parser unstable.Parser
	for parser.Reset(d.text); parser.NextExpression(); {
		switch expression := parser.Expression(); expression.Kind {
		case unstable.KeyValue:
			reader.assign(table, depth, expression)
		case unstable.Table:
			table, depth = reader.descend(root, 1, expression)
		case unstable.ArrayTable:
			list, listDepth := reader.descend(root, 1, expression)
			table, depth = &node{kind: mapNode, at: reader.at}, listDepth+1
			list.kind, list.items = listNode, append(list.items, table)
		}
		if reader.tooDeep {
			return nil, d.errorAt(reader.at, errTooDeep)
		}
	}

	err := toml.Unmarshal(d.text, new(struct{}))
	if err == nil {
		return root, nil
	}
	var at position
	if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
		at.line, at.column = fault.Position()
	}
	if strings.Contains(err.Error(), "levels deep") {
		return nil, d.errorAt(at, errTooDeep)
	}
	return nil, d.syntaxError(at, strings.TrimPrefix(err.Error(), "toml: "))
}

type tomlKey struct {
	table *node
	key   string
}

type tomlReader struct {
	children map[tomlKey]*node
	at       position // of the last key
	tooDeep  bool
}

// descend returns the node that an expression's dotted key names, and makes tables on the way.
func (r *tomlReader) descend(n *node, depth int, expression *unstable.Node) (*node, int) {
	for keys := expression.Key(); keys.Next() && !r.tooDeep; depth++ {
		if len(n.items) > 0 {
			n, depth = n.items[len(n.items)-1], depth+1
		}
		r.at, r.tooDeep = position{offset: int(keys.Node().Raw.Offset)}, depth > maxDepth
		key := tomlKey{n, string(keys.Node().Data)}
		if r.children[key] == nil {
			r.children[key] = &node{kind: mapNode, at: r.at}
			n.members = append(n.members, member{key.key, r.children[key]})
		}
		n = r.children[key]
	}
	return n, depth
}

func (r *tomlReader) assign(table *node, depth int, keyValue *unstable.Node) {
	n, depth := r.descend(table, depth, keyValue)
	r.fill(n, depth, keyValue.Value())
}

func (r *tomlReader) fill(n *node, depth int, value *unstable.Node) {
	switch value.Kind {
	case unstable.InlineTable:
		n.kind = mapNode
		for members := value.Children(); members.Next() && !r.tooDeep; {
			r.assign(n, depth, members.Node())
		}
	case unstable.Array:
		n.kind, r.tooDeep = listNode, r.tooDeep || depth > maxDepth
		for items := value.Children(); items.Next() && !r.tooDeep; {
			item := &node{at: n.at}
			r.fill(item, depth+1, items.Node())
			n.items = append(n.items, item)
		}
	case unstable.Bool:
		n.kind, n.text = boolNode, string(value.Data)
	case unstable.Integer, unstable.Float:
		n.kind, n.text = numberNode, string(value.Data)
	default:
		n.kind, n.text = textNode, string(value.Data)
	}
}
