package api

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/toolrack/toolrack/api/internal/reply"
	"github.com/toolrack/toolrack/internal/errcode"
	"github.com/toolrack/toolrack/internal/oauthclient"
	"github.com/toolrack/toolrack/registry"
)

const loginLifetime = 15 * time.Minute

// baseURL is where the caller reaches this handler, with the prefix that a mux may have stripped.
func (h *handler) baseURL(c echo.Context) string {
	if h.opts.PublicURL != "" {
		return h.opts.PublicURL
	}
	r := c.Request()
	base := url.URL{Scheme: "http", Host: r.Host}
	if r.TLS != nil {
		base.Scheme = "https"
	}
	if requested, err := url.ParseRequestURI(r.RequestURI); err == nil {
		base.Path = strings.TrimSuffix(requested.Path, r.URL.Path)
	}
	return base.String()
}

func (h *handler) beginLogin(r request) error {
	server, err := r.view.Server(r.name())
	isOwn := err == nil && server.Connection != "shared"
	if isOwn {
		if err := r.checkNamed(); err != nil {
			return err
		}
	}
	address, err := h.reg.BeginLoginAs(r.ctx(), r.caller, r.name(), h.baseURL(r)+oauthclient.CallbackPath)
	if err != nil {
		return err
	}
	if link, err := url.Parse(address); isOwn && err == nil {
		r.SetCookie(h.loginCookie(r, server.Name, link.Query().Get("state")))
	}
	return sendJSON(r, http.StatusOK, map[string]string{"url": address})
}

// loginCookie marks the browser in which a caller began its own sign-in. The link alone does not yield its value.
func (h *handler) loginCookie(c echo.Context, server, state string) *http.Cookie {
	mac := hmac.New(sha256.New, h.opts.Secret)
	mac.Write([]byte("sign-in to a server\x00" + state))
	cookie := &http.Cookie{
		Name: fmt.Sprintf("toolrack-login-%.6x", sha256.Sum256([]byte(server))), Value: hex.EncodeToString(mac.Sum(nil)),
		Path: "/", MaxAge: int(loginLifetime.Seconds()), HttpOnly: true, SameSite: http.SameSiteLaxMode,
	}
	if strings.HasPrefix(h.baseURL(c), "https://") { // with this prefix, no other host of the domain can set it
		cookie.Name, cookie.Secure = "__Host-"+cookie.Name, true
	}
	return cookie
}

func (h *handler) confirmLogin(r request) error {
	var body struct {
		Code string `json:"code"`
	}
	if err := h.readJSON(r, &body); err != nil {
		return err
	}
	if err := h.reg.ConfirmLogin(r.ctx(), r.caller, r.name(), body.Code); err != nil {
		return err
	}
	return r.NoContent(http.StatusNoContent)
}

// clientMetadata serves Toolrack's client ID metadata document. It needs no token, because providers fetch it.
func (h *handler) clientMetadata(c echo.Context) error {
	document, ok := oauthclient.DocumentFor(h.baseURL(c) + oauthclient.CallbackPath)
	if !ok {
		return reply.Errorf(errcode.NotFound, "A client ID metadata document needs a public URL that begins with https.")
	}
	return sendJSON(c, http.StatusOK, document)
}

const loginPage = `<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<title>Toolrack</title><main><h1>%s</h1>%s</main></html>
`

const codeAdvice = `<p>This sign-in to %s was begun by the Toolrack caller <strong>%s</strong>, in a terminal or another browser.</p>
<p>If you began it, enter this code there:</p><h2><code>%s</code></h2>
<p><strong>If someone sent you the link, close this page, and give the code to nobody.</strong> With it they could act as you.</p>`

// finishLogin handles the OAuth callback. It needs no token, because the state parameter proves that an admin began
// the sign-in to a shared server. A caller's own is completed only in the browser that began it. Any other gets a code.
func (h *handler) finishLogin(c echo.Context) error {
	ctx := c.Request().Context()
	login, err := h.reg.ReceiveLogin(ctx, c.QueryParams())
	if err == nil && login.Code != "" {
		expected := h.loginCookie(c, login.Server, c.QueryParam("state"))
		if sent, missing := c.Cookie(expected.Name); missing != nil || !hmac.Equal([]byte(sent.Value), []byte(expected.Value)) {
			person, _ := h.private.Person(ctx, login.Caller) // without it, the caller's name will do
			return sendLoginPage(c, http.StatusAccepted, "Not signed in yet",
				fmt.Sprintf(codeAdvice, html.EscapeString(login.Server), html.EscapeString(cmp.Or(person.Email, login.Caller)), login.Code))
		}
		expected.Value, expected.MaxAge = "", -1
		c.SetCookie(expected)
		err = h.reg.ConfirmLogin(ctx, registry.Caller{Name: login.Caller}, login.Server, login.Code)
	}
	status, title, text := http.StatusOK, "Signed in", fmt.Sprintf("Toolrack is connecting to %s. You can close this page.", login.Server)
	if err != nil {
		failure := h.publicError(c, err)
		status, title, text = reply.Status(failure.Code), "Not signed in", failure.Message
	}
	return sendLoginPage(c, status, title, "<p>"+html.EscapeString(text)+"</p>")
}

func sendLoginPage(c echo.Context, status int, title, markup string) error {
	c.Response().Header().Set(echo.HeaderContentSecurityPolicy, "default-src 'none'; frame-ancestors 'none'")
	c.Response().Header().Set(echo.HeaderCacheControl, "no-store")
	return send(c, status, echo.MIMETextHTMLCharsetUTF8, fmt.Appendf(nil, loginPage, title, markup))
}

func (h *handler) logout(r request) error {
	if err := h.reg.LogoutAs(r.ctx(), r.caller, r.name()); err != nil {
		return err
	}
	return r.NoContent(http.StatusNoContent)
}
