package oauth

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/toolrack/toolrack/registry/internal/store"
)

// Vault keeps secrets for all replicas.
type Vault interface {
	// Credential returns nil if there is none.
	Credential(ctx context.Context, key string) ([]byte, error)
	// UpdateCredential runs one update at a time per key. Returning nil deletes.
	UpdateCredential(ctx context.Context, key string, update func(old []byte) ([]byte, error)) error
}

const (
	sessionKind = "oauth"
	pendingKind = "oauth-pending"

	readTimeout   = 3 * time.Second // short, as servers that need no OAuth wait for it too
	updateTimeout = 3 * requestTimeout
)

var errVault = errors.New("the store of sign-ins is unavailable")

// key ties a record to all that it was granted for, so that a server given
// another URL never sees the old one's tokens. It must not change between releases.
func (c *Client) key(kind string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%+q %+q %+q", c.def.URL, c.def.OAuth.ClientID, c.def.OAuth.Scopes))
	return fmt.Sprintf("%s/%s/%x", kind, c.def.Name, sum[:16])
}

// load returns the zero T if there is no record.
func load[T any](ctx context.Context, vault Vault, key string) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	stored, err := vault.Credential(ctx, key)
	// What a lost key has sealed counts as none, so that the user is asked to sign in.
	if errors.Is(err, store.ErrWrongKey) {
		err = nil
	} else if err != nil {
		err = fmt.Errorf("%w: %w", errVault, err)
	}
	return decode[T](stored), err
}

// update changes a record under its lock, and deletes one that is left zero.
func update[T any](ctx context.Context, vault Vault, key string, change func(*T)) error {
	err := vault.UpdateCredential(ctx, key, func(stored []byte) ([]byte, error) {
		record := decode[T](stored)
		change(&record)
		if reflect.ValueOf(record).IsZero() {
			return nil, nil
		}
		return json.Marshal(record)
	})
	if err != nil {
		return fmt.Errorf("%w: %w", errVault, err)
	}
	return nil
}

// decode takes a damaged record for none, so that signing in again mends it.
func decode[T any](stored []byte) T {
	var record, none T
	if json.Unmarshal(stored, &record) != nil {
		return none
	}
	return record
}

// detach is for spending something of single use, whose result must reach the
// vault even if the caller hangs up.
func detach(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), updateTimeout)
}
