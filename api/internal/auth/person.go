package auth

import (
	"strings"
	"unicode"

	"github.com/golang-jwt/jwt/v5"

	"github.com/toolrack/toolrack/internal/private"
)

const maxNameRunes = 200

// identityMarks are "@" and "#" in all their widths. A name that has one could pass for another's e-mail or identity.
const identityMarks = "@\uff20\ufe6b#\uff03\ufe5f"

// personIn reads who a token is about.
func personIn(claims jwt.MapClaims) private.Person {
	person := private.Person{Name: firstText(claims, "name"), Email: firstText(claims, "email", "preferred_username", "upn")}
	if strings.ContainsAny(person.Name, identityMarks) {
		person.Name = ""
	}
	if verified := claims["email_verified"]; verified == false || verified == "false" { // Cognito writes it as text
		person.Email = firstText(claims, "preferred_username", "upn")
	}
	return person
}

// firstText returns the first of these claims that has any text, as one short line. People can often edit their own.
func firstText(claims jwt.MapClaims, names ...string) string {
	for _, name := range names {
		text, _ := claims[name].(string)
		words := strings.FieldsFunc(text, func(r rune) bool {
			return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
		})
		if line := []rune(strings.Join(words, " ")); len(line) > 0 {
			return string(line[:min(len(line), maxNameRunes)])
		}
	}
	return ""
}
