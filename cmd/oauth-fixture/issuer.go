package main

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/MicahParks/jwkset"
	"github.com/golang-jwt/jwt/v5"
)

// issuer is the OpenID Connect side.
type issuer struct {
	base     string
	lifetime time.Duration

	mu        sync.Mutex
	key       *rsa.PrivateKey // nil until it is needed
	keyID     string
	published []jwkset.JWKMarshal
}

func (i *issuer) publish(w http.ResponseWriter, _ *http.Request) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.ensureKey()
	writeJSON(w, http.StatusOK, jwkset.JWKSMarshal{Keys: i.published})
}

func (i *issuer) rotate(_ http.ResponseWriter, r *http.Request) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.key = nil
	if r.FormValue("keep") != "true" {
		i.published = nil
	}
}

func (i *issuer) mint(w http.ResponseWriter, r *http.Request) {
	claims := jwt.MapClaims{"iss": i.base, "sub": "tester", "aud": "toolrack", "exp": time.Now().Add(i.lifetime).Unix()}
	if err := json.NewDecoder(r.Body).Decode(&claims); err != nil && !errors.Is(err, io.EOF) {
		http.Error(w, "the body must be a JSON object of claims", http.StatusBadRequest)
		return
	}
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })

	i.mu.Lock()
	defer i.mu.Unlock()
	i.ensureKey()
	token := jwt.NewWithClaims(jwt.SigningMethodRS256, claims)
	token.Header["kid"] = i.keyID
	signed, err := token.SignedString(i.key)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	fmt.Fprint(w, signed)
}

// ensureKey puts off the slow making of a key, which most tests never need.
func (i *issuer) ensureKey() {
	if i.key != nil {
		return
	}
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		log.Fatal(err)
	}
	i.key, i.keyID = key, rand.Text()
	about := jwkset.JWKMetadataOptions{KID: i.keyID, ALG: jwkset.AlgRS256, USE: jwkset.UseSig}
	public, err := jwkset.NewJWKFromKey(key.Public(), jwkset.JWKOptions{Metadata: about})
	if err != nil {
		log.Fatal(err)
	}
	i.published = append(i.published, public.Marshal())
}
