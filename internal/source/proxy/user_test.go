package proxy

import (
	"encoding/base64"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/base/testkit"
	"github.com/toolspan/toolspan/internal/process/redact"
)

func TestWhereAUserIsReadFrom(t *testing.T) {
	claims := base64.RawURLEncoding.EncodeToString([]byte(`{"sub":42,"https://id.test/name":"cy"}`))
	header := http.Header{"X-User": {"bo"}, "Authorization": {"Bearer head." + claims + ".signature"}}
	for source, want := range map[string]string{
		"":                           "",
		"query:user":                 "ann lee",
		"query:other":                "",
		"header:x-user":              "bo",
		"claim:sub":                  "42",
		"claim:https://id.test/name": "cy",
		"claim:email":                "",
	} {
		parsed, err := ParseUserSource(source)
		require.NoError(t, err)
		assert.Equal(t, want, parsed.read(redact.Default(), header, "bad=%&user=ann+lee"), source)
	}
}

func TestAnOpaqueTokenNamesNobodyAndIsNeverTheName(t *testing.T) {
	token := testkit.Token(1)
	header := http.Header{"Authorization": {"Bearer " + token}}
	assert.Empty(t, UserSource{place: inClaim, name: "sub"}.read(redact.Default(), header, ""))
	user := UserSource{place: inHeader, name: "Authorization"}.read(redact.Default(), header, "")
	assert.NotEmpty(t, user)
	assert.NotContains(t, user, token)
}

func TestBadUserSourcesAreRefused(t *testing.T) {
	for _, source := range []string{"user", "query", "query:", "cookie:user", ":user"} {
		_, err := ParseUserSource(source)
		assert.ErrorContains(t, err, "query:NAME, header:NAME or claim:NAME", source)
	}
}
