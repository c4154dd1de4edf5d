package proxy

import (
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/toolspan/toolspan/internal/process/redact"
)

// UserSource says where in a request its user is named. The zero value names none.
type UserSource struct{ place, name string }

// ParseUserSource reads query:NAME, header:NAME or claim:NAME.
func ParseUserSource(text string) (UserSource, error) {
	place, name, _ := strings.Cut(text, ":")
	if text != "" && (name == "" || place != "query" && place != "header" && place != "claim") {
		return UserSource{}, errors.New("the user's source must be query:NAME, header:NAME or claim:NAME")
	}
	return UserSource{place, name}, nil
}

// read returns the user as the request names it. Checking a token is left to the upstream.
func (s UserSource) read(redactor *redact.Redactor, header http.Header, rawQuery string) string {
	var user string
	switch s.place {
	case "query":
		query, _ := url.ParseQuery(rawQuery)
		user = query.Get(s.name)
	case "header":
		user = header.Get(s.name)
	case "claim":
		if parts := strings.Split(header.Get("Authorization"), "."); len(parts) == 3 {
			claims, _ := base64.RawURLEncoding.DecodeString(parts[1])
			user = gjson.GetBytes(claims, gjson.Escape(s.name)).String()
		}
	}
	return redactor.UserFrom(s.name, user)
}
