package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/oauth2"

	"github.com/toolrack/toolrack/api/internal/reply"
	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/internal/private"
)

const (
	tokenTimeout = 3 * fetchTimeout
	// maxIssuerRequests bounds the requests to the issuer that run at once, since anyone can cause one.
	maxIssuerRequests = 16
)

// SignIn is the panel's OAuth client: a public one, which uses the authorization code flow with PKCE.
// It keeps nothing between the steps, so any replica can take any of them. Its errors are fit to show.
type SignIn struct {
	verifier *Verifier
	issuer   *issuer
	slots    chan struct{}
}

// NewSignIn returns nil if the verifier's settings have no client id.
func NewSignIn(v *Verifier) *SignIn {
	if v.issuer == nil || v.issuer.ClientID == "" {
		return nil
	}
	return &SignIn{verifier: v, issuer: v.issuer, slots: make(chan struct{}, maxIssuerRequests)}
}

// An Attempt is a sign-in that has begun. The browser keeps it while it visits URL.
type Attempt struct {
	URL          string `json:"url"`
	State        string `json:"state"`
	CodeVerifier string `json:"code_verifier"`
}

// Begin starts a sign-in. prompt is "", or OpenID Connect's "login" or "none".
// resources are Toolrack's own URLs, as for [Verifier.Verify], and the token is asked for the first.
func (s *SignIn) Begin(ctx context.Context, redirectURI, prompt string, resources []string) (Attempt, error) {
	found, err := s.discover(ctx)
	if err != nil {
		return Attempt{}, err
	}
	if err := checkURL(found.AuthorizationURL); err != nil {
		return Attempt{}, s.failed("its authorization endpoint %v", err)
	}
	scopes := []string{"openid"}
	for _, scope := range []string{"profile", "email", "offline_access"} {
		if found.mayHave(scope) {
			scopes = append(scopes, scope)
		}
	}
	for _, scope := range s.verifier.ScopesFor(Admin) {
		if !slices.Contains(scopes, scope) {
			scopes = append(scopes, scope)
		}
	}
	// OpenID Connect grants a refresh token only with this prompt. Entra ID needs none, and would ask an admin each time.
	if prompt != "none" && slices.Contains(scopes, "offline_access") && !s.scopesNameTheAPI() {
		prompt = strings.TrimSpace(prompt + " consent")
	}
	attempt := Attempt{State: rand.Text(), CodeVerifier: oauth2.GenerateVerifier()}
	options := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(attempt.CodeVerifier)}
	for name, value := range map[string]string{"prompt": prompt, "resource": s.resource(resources)} {
		if value != "" {
			options = append(options, oauth2.SetAuthURLParam(name, value))
		}
	}
	client := oauth2.Config{ClientID: s.issuer.ClientID, Endpoint: oauth2.Endpoint{AuthURL: found.AuthorizationURL}, RedirectURL: redirectURI, Scopes: scopes}
	attempt.URL = client.AuthCodeURL(attempt.State, options...)
	return attempt, nil
}

// scopesNameTheAPI reports whether the scopes are like Entra ID's api://APP/call.
func (s *SignIn) scopesNameTheAPI() bool {
	return slices.ContainsFunc(s.verifier.ScopesFor(Admin), func(scope string) bool { return strings.Contains(scope, "/") })
}

// resource is the parameter of RFC 8707, or "". Entra ID refuses one that differs from the API that the scopes name.
func (s *SignIn) resource(resources []string) string {
	if s.scopesNameTheAPI() {
		return ""
	}
	return cmp.Or(resources...)
}

// A Grant is either the first three fields, or a refresh token.
type Grant struct {
	Code         string `json:"code"`
	CodeVerifier string `json:"code_verifier"`
	RedirectURI  string `json:"redirect_uri"`
	RefreshToken string `json:"refresh_token"`
}

// Tokens are what the issuer gave for a grant.
type Tokens struct {
	Access   string `json:"access_token"`
	Refresh  string `json:"refresh_token"` // "" if it gave none, or no new one
	IDToken  string `json:"id_token"`
	Identity `json:"-"`
}

// Redeem exchanges a grant for tokens, and verifies them. A grant that is of no more use is a bad request.
func (s *SignIn) Redeem(ctx context.Context, grant Grant, resources []string) (tokens Tokens, err error) {
	found, err := s.discover(ctx)
	if err != nil {
		return Tokens{}, err
	}
	form := url.Values{"grant_type": {"refresh_token"}, "refresh_token": {grant.RefreshToken}}
	if grant.RefreshToken == "" {
		form = url.Values{"grant_type": {"authorization_code"}, "code": {grant.Code}, "code_verifier": {grant.CodeVerifier}, "redirect_uri": {grant.RedirectURI}}
	}
	if resource := s.resource(resources); resource != "" {
		form.Set("resource", resource)
	}
	body, err := s.post(ctx, found.TokenURL, form)
	if err != nil {
		return Tokens{}, err
	}
	if json.Unmarshal(body, &tokens) != nil || tokens.Access == "" {
		return Tokens{}, s.failed("its answer has no access token")
	}
	tokens.Identity, err = s.verifier.Verify(ctx, tokens.Access, resources...)
	switch {
	case errors.Is(err, ErrUnchecked):
		return Tokens{}, s.failed("%v", err)
	case errors.Is(err, errMalformed):
		return Tokens{}, reply.Errorf(errcode.BadRequest, "The issuer's access token is not a JWT. Set the issuer to make JWTs for Toolrack.")
	case err != nil:
		return Tokens{}, reply.Errorf(errcode.BadRequest, "The issuer signed you in, but %v.", err)
	}
	tokens.Person = tokens.Person.Update(personInIDToken(tokens.IDToken))
	return tokens, nil
}

// personInIDToken checks no signature: the token came straight from the issuer, and only names are read from it.
func personInIDToken(token string) private.Person {
	claims := jwt.MapClaims{}
	if _, _, err := jwt.NewParser().ParseUnverified(token, claims); err != nil {
		return private.Person{}
	}
	return personIn(claims)
}

// Revoke ends a refresh token, if the issuer has a way to (RFC 7009).
func (s *SignIn) Revoke(ctx context.Context, refreshToken string) error {
	found, err := s.discover(ctx)
	if err != nil || found.RevocationURL == "" {
		return err
	}
	_, err = s.post(ctx, found.RevocationURL, url.Values{"token": {refreshToken}, "token_type_hint": {"refresh_token"}})
	return err
}

func (s *SignIn) discover(ctx context.Context) (discovery, error) {
	keys, err := s.issuer.keys.get(ctx)
	if err != nil {
		return discovery{}, s.failed("%v", cmp.Or(s.issuer.keys.lastFailure(), err))
	}
	return keys.discovery, nil
}

// post sends a form to one of the issuer's endpoints, and returns the body of a successful answer.
func (s *SignIn) post(ctx context.Context, address string, form url.Values) ([]byte, error) {
	if err := checkURL(address); err != nil {
		return nil, s.failed("its endpoints %v", err)
	}
	ctx, cancel := context.WithTimeout(ctx, tokenTimeout)
	defer cancel()
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	case <-ctx.Done():
		return nil, s.failed("too many sign-ins are waiting for it")
	}
	form.Set("client_id", s.issuer.ClientID)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(form.Encode()))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	req.Header.Set("Accept", "application/json")
	req.Close = true
	client := *s.issuer.keys.client
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse } // the form holds a secret
	resp, err := client.Do(req)
	if err != nil {
		return nil, s.failed("it could not be reached")
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxDocumentBytes))
	if err != nil {
		return nil, s.failed("its answer was cut off")
	}
	return body, s.errorIn(resp.StatusCode, body)
}

// errorIn tells the issuer's refusal, which is final, from its failure, which may pass.
func (s *SignIn) errorIn(status int, body []byte) error {
	if status/100 == 2 {
		return nil
	}
	var refusal struct {
		Code        string `json:"error"`
		Description string `json:"error_description"`
	}
	if status/100 != 4 || status == http.StatusTooManyRequests || json.Unmarshal(body, &refusal) != nil || refusal.Code == "" {
		return s.failed("it answered with HTTP %d", status)
	}
	return reply.Errorf(errcode.BadRequest, "The issuer refused the sign-in with %.100q: %.500s.", refusal.Code, strings.TrimSuffix(cmp.Or(refusal.Description, "it gave no reason"), "."))
}

func (s *SignIn) failed(format string, args ...any) error {
	return reply.Errorf(errcode.Upstream, "Signing in at %s is not possible now: "+format+".", append([]any{s.issuer.Issuer}, args...)...)
}
