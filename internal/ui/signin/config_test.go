package signin_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolspan/toolspan/internal/ui/signin"
)

func TestValidate(t *testing.T) {
	oidc := signin.OIDCConfig{Issuer: "https://issuer.example", ClientID: "toolspan"}
	everyone := []string{"*"}
	for _, c := range []struct {
		name    string
		config  signin.Config
		problem string
	}{
		{name: "only the token"},
		{name: "OIDC", config: signin.Config{OIDC: oidc, Viewers: everyone}},
		{name: "a proxy", config: proxyConfig()},
		{name: "no client", config: signin.Config{OIDC: signin.OIDCConfig{Issuer: oidc.Issuer}, Admins: everyone}, problem: "client_id"},
		{name: "nobody listed", config: signin.Config{OIDC: oidc}, problem: "together with admins or viewers"},
		{name: "no way to sign in", config: signin.Config{Admins: everyone}, problem: "set oidc or proxy"},
		{
			name:    "a short secret",
			config:  signin.Config{Proxy: signin.ProxyConfig{UserHeader: "X-User", Secret: "fifteen-letters"}, Admins: everyone},
			problem: "at least 16 characters, which the proxy sends in Toolspan-Proxy-Secret",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.problem == "" {
				assert.NoError(t, c.config.Validate())
			} else {
				assert.ErrorContains(t, c.config.Validate(), c.problem)
			}
		})
	}
}
