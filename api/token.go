package api

import (
	"cmp"
	"fmt"
	"time"

	"github.com/toolrack/toolrack/api/internal/auth"
	"github.com/toolrack/toolrack/internal/private"
)

// Token describes a bearer token. The zero value has the read scope, and is valid for an hour.
type Token struct {
	ID      string        // identifies the token for revocation; default: random
	Name    string        // who the caller is in the history; default: ID
	Scope   string        // read (the default), call or admin, which is as powerful as a shell
	Profile string        // limits the token to a profile's tools; not with admin
	TTL     time.Duration // default: one hour
}

// Sign returns the token as a JWT for a handler with this Options.Secret.
func (t Token) Sign(secret []byte) (string, error) { return t.sign("", secret) }

func init() {
	private.SignWithFolder = func(token any, folder string, secret []byte) (string, error) {
		return token.(Token).sign(folder, secret)
	}
}

func (t Token) sign(folder string, secret []byte) (string, error) {
	scope, err := auth.ParseScope(cmp.Or(t.Scope, "read"))
	if err != nil {
		return "", err
	}
	if t.TTL < 0 {
		return "", fmt.Errorf("a token's TTL cannot be negative, but is %v", t.TTL)
	}
	expires := time.Now().Add(cmp.Or(t.TTL, time.Hour))
	return auth.Sign(secret, auth.Identity{ID: t.ID, Name: t.Name, Scope: scope, Profile: t.Profile, Expires: expires, Folder: folder})
}
