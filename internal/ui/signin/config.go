package signin

import (
	"errors"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/config/configopaque"
)

// proxySecretHeader carries the secret by which an authenticating proxy shows that a request came through it.
const proxySecretHeader = "Toolspan-Proxy-Secret" //nolint:gosec // a header's name

// Config says how people sign in, and what each may see. With neither OIDC nor Proxy, only the token opens the page.
type Config struct {
	OIDC  OIDCConfig  `mapstructure:"oidc"`
	Proxy ProxyConfig `mapstructure:"proxy"`
	// Admins see everything and accept drift. Viewers see figures and no content.
	// Each entry is a user's name, "group:" and a group or role, or "*" for everyone who can sign in.
	Admins  []string `mapstructure:"admins"`
	Viewers []string `mapstructure:"viewers"`
}

// OIDCConfig is this page as a client of an OpenID provider. Its redirect address is the public URL and /signin/callback.
type OIDCConfig struct {
	Issuer       string              `mapstructure:"issuer"`
	ClientID     string              `mapstructure:"client_id"`
	ClientSecret configopaque.String `mapstructure:"client_secret"`
	// UserClaim names the user. The default is the first of preferred_username, a verified email, and sub.
	UserClaim string `mapstructure:"user_claim"`
}

// ProxyConfig trusts the headers of a proxy that has signed the user in.
type ProxyConfig struct {
	UserHeader   string `mapstructure:"user_header"`
	GroupsHeader string `mapstructure:"groups_header"`
	// Secret must come in proxySecretHeader, or anyone who reaches the port could name themselves.
	Secret configopaque.String `mapstructure:"secret"`
}

// Enabled reports whether people can sign in.
func (c Config) Enabled() bool { return c.OIDC.Issuer != "" || c.Proxy.UserHeader != "" }

// Validate implements confmap's validator.
func (c Config) Validate() error {
	switch {
	case c.OIDC.Issuer != "" && c.OIDC.ClientID == "":
		return errors.New("oidc needs a client_id")
	case c.Proxy.UserHeader != "" && len(c.Proxy.Secret) < 16:
		return errors.New("proxy needs a secret of at least 16 characters, which the proxy sends in " + proxySecretHeader)
	case c.Enabled() != (len(c.Admins)+len(c.Viewers) > 0):
		return errors.New("set oidc or proxy together with admins or viewers")
	}
	return nil
}

func (c Config) role(name string, groups []string) (person Person, admitted bool) {
	matches := func(entry string) bool {
		if group, isGroup := strings.CutPrefix(entry, "group:"); isGroup {
			return slices.ContainsFunc(groups, func(own string) bool { return strings.TrimSpace(own) == group })
		}
		// Folding only ASCII keeps a look-alike letter from passing for another.
		return entry == "*" || len(entry) == len(name) && strings.EqualFold(entry, name)
	}
	admin := slices.ContainsFunc(c.Admins, matches)
	return Person{name, admin}, admin || slices.ContainsFunc(c.Viewers, matches)
}
