package schema

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/toolrack/toolrack/registry/internal/jsontree"
)

// Digest is a hash of a definition that ignores white space, key order and the spelling of escapes.
// It has 128 bits, so that a server cannot prepare two definitions that pass under one approval.
func Digest(definition json.RawMessage) string {
	if tree := jsontree.Parse(definition); tree != nil {
		definition = tree.AppendCanonical(make([]byte, 0, len(definition)))
	}
	sum := sha256.Sum256(definition)
	return hex.EncodeToString(sum[:16])
}
