package signin_test

import (
	"io"
	"maps"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/toolspan/toolspan/internal/ui/signin"
)

func TestVerify(t *testing.T) {
	issuer := startIssuer(t)
	provider, err := new(signin.Issuer).Provider(t.Context(), issuer.Issuer())
	require.NoError(t, err)
	sign := func(changes jwt.MapClaims) string {
		claims := jwt.MapClaims{"iss": issuer.Issuer(), "aud": "toolspan", "sub": "id-1", "exp": time.Now().Add(time.Hour).Unix()}
		maps.Copy(claims, changes)
		signed, err := issuer.Keypair.SignJWT(claims)
		require.NoError(t, err)
		return signed
	}
	good := sign(nil)
	claims, err := signin.Verify(t.Context(), provider, "toolspan", good)
	require.NoError(t, err)
	assert.Equal(t, "id-1", claims.User(""))

	for _, c := range []struct{ token, problem string }{
		{token: sign(jwt.MapClaims{"aud": "other"}), problem: "audience"},
		{token: sign(jwt.MapClaims{"iss": "other"}), problem: "different provider"},
		{token: sign(jwt.MapClaims{"exp": 1}), problem: "expired"},
		{token: good[:len(good)-6], problem: "signature"},
		{token: "", problem: "malformed"},
	} {
		_, err := signin.Verify(t.Context(), provider, "toolspan", c.token)
		assert.ErrorContains(t, err, c.problem)
	}
}

func TestAnAnswerThatIsNoSetOfKeysMeansThatTheIssuerIsAway(t *testing.T) {
	var broken atomic.Bool
	provider := startIssuer(t, func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if broken.Load() && r.URL.Path == mockoidc.JWKSEndpoint {
				_, _ = io.WriteString(w, `{"message":"down for maintenance"}`)
				return
			}
			next.ServeHTTP(w, r)
		})
	})
	claims := jwt.MapClaims{"iss": provider.Issuer(), "aud": "toolspan", "sub": "id-1", "exp": time.Now().Add(time.Hour).Unix()}
	known, err := provider.Keypair.SignJWT(claims)
	require.NoError(t, err)
	rotated := &mockoidc.Keypair{PrivateKey: provider.Keypair.PrivateKey, PublicKey: provider.Keypair.PublicKey, Kid: "next"}
	unknown, err := rotated.SignJWT(claims)
	require.NoError(t, err)
	var issuer signin.Issuer
	verify := func(token string) error {
		_, err := issuer.Verify(t.Context(), provider.Issuer(), "toolspan", token)
		return err
	}
	require.NoError(t, verify(known))

	broken.Store(true)
	require.ErrorIs(t, verify(unknown), signin.ErrIssuerAway)
	assert.NoError(t, verify(known))
}

func TestAUserIsNamedByWhatTheProviderVouchesFor(t *testing.T) {
	for _, c := range []struct{ claims, chosen, want string }{
		{claims: `{"sub":"id-1","preferred_username":"kim","upn":"k@corp"}`, want: "id-1"},
		{claims: `{"sub":"id-1","oid":"object-1","preferred_username":"kim","email":"k@example.com"}`, want: "object-1"},
		{claims: `{"sub":"id-1","preferred_username":"kim","email":"k@example.com","email_verified":true}`, want: "k@example.com"},
		{claims: `{"sub":"id-1","email":"k@example.com","email_verified":"true"}`, want: "k@example.com"},
		{claims: `{"sub":"id-1","email":"k@example.com","xms_edov":true}`, want: "k@example.com"},
		{claims: `{"sub":"id-1","email":"k@example.com","email_verified":"false"}`, want: "id-1"},
		{claims: `{"sub":"id-1","email":"k@example.com"}`, chosen: "email", want: "id-1"},
		{claims: `{"sub":"id-1","preferred_username":"kim"}`, chosen: "preferred_username", want: "kim"},
		{claims: `{"https://corp.example/name":"kim"}`, chosen: "https://corp.example/name", want: "kim"},
		{claims: `{"sub":"id-1","preferred_username":"kim"}`, chosen: "employee", want: "id-1"},
	} {
		assert.Equal(t, c.want, signin.Claims{Result: gjson.Parse(c.claims)}.User(c.chosen), c.claims)
	}
}

func TestGroupsAndRolesCountAlike(t *testing.T) {
	claims := signin.Claims{Result: gjson.Parse(`{"groups":["staff",7],"roles":"gateway"}`)}
	assert.Equal(t, []string{"staff", "7", "gateway"}, claims.Groups())
	assert.Empty(t, signin.Claims{}.Groups())
}
