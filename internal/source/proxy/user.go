package proxy

import (
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/toolspan/toolspan/internal/process/redact"
)

// These are the places in a request where its user can be named.
const (
	inQuery  = "query"
	inHeader = "header"
	inClaim  = "claim"
)

// UserSource says where in a request its user is named. The zero value names none.
type UserSource struct{ place, name string }

// ParseUserSource reads query:NAME, header:NAME or claim:NAME. An empty text gives the zero value.
func ParseUserSource(text string) (UserSource, error) {
	if text == "" {
		return UserSource{}, nil
	}
	place, name, _ := strings.Cut(text, ":")
	if name == "" || !slices.Contains([]string{inQuery, inHeader, inClaim}, place) {
		return UserSource{}, errors.New("the user's source must be query:NAME, header:NAME or claim:NAME")
	}
	return UserSource{place: place, name: name}, nil
}

// read returns the user that a request names, as it may be stored. Checking a token is left to the upstream.
func (s UserSource) read(redactor *redact.Redactor, header http.Header, rawQuery string) string {
	var user string
	switch s.place {
	case inQuery:
		query, _ := url.ParseQuery(rawQuery) // it still returns the parameters that are well formed
		user = query.Get(s.name)
	case inHeader:
		user = header.Get(s.name)
	case inClaim:
		user = claimOf(header.Get("Authorization"), s.name)
	}
	return redactor.UserFrom(s.name, user)
}

// claimOf returns a claim of a JSON Web Token, whose parts are a header, the claims and a signature.
func claimOf(token, name string) string {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return ""
	}
	claims, _ := base64.RawURLEncoding.DecodeString(parts[1]) // it still returns what came before any padding
	return gjson.GetBytes(claims, gjson.Escape(name)).String()
}
