package mask

import "testing"

func TestACallersSecretsAreMaskedForItAlone(t *testing.T) {
	var s Secrets
	s.AddConfigured([]string{"configured-secret"})
	s.SetCredentials("ada", "wiki", []string{"former-key"})
	s.SetCredentials("ada", "wiki", []string{"wiki-key", "red-sec"}) // which must not break up the configured one
	s.AddOwnToken("ada", "tracker", "ada-token")

	const text = "configured-secret former-key wiki-key ada-token"
	for want, masker := range map[string]*Masker{
		"*** *** *** ***":                   s.Of("ada"),
		"*** former-key wiki-key ada-token": s.Of("bob"),
		"*** former-key *** ada-token":      s.InUse("ada", "wiki"),
		"*** former-key wiki-key ***":       s.InUse("ada", "tracker"),
	} {
		if got := masker.Text(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestACallersMaskerIsKeptUntilASecretIsAdded(t *testing.T) {
	var s Secrets
	s.SetCredentials("ada", "wiki", []string{"wiki-key"})
	for secret, add := range map[string]func(string){
		"configured": func(secret string) { s.AddConfigured([]string{secret}) },
		"shared":     s.AddToken,
		"own":        func(secret string) { s.AddOwnToken("ada", "wiki", secret) },
	} {
		if first, second := s.Of("ada"), s.Of("ada"); first != second {
			t.Error("the masker was made again")
		}
		add(secret)
		if got := s.Of("ada").Text("wiki-key " + secret); got != "*** ***" {
			t.Errorf("got %q after %q was added", got, secret)
		}
	}
}
