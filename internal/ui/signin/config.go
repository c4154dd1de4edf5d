package signin

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/config/configopaque"
)

// proxySecretHeader carries the secret by which an authenticating proxy shows that a request came through it.
const proxySecretHeader = "Toolspan-Proxy-Secret" //nolint:gosec // This is a header's name, not a secret.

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
	// UserClaim names the user. The default is the first of preferred_username, upn, a verified email, and sub.
	UserClaim string `mapstructure:"user_claim"`
}

// ProxyConfig trusts the headers of a proxy that has signed the user in.
type ProxyConfig struct {
	// UserHeader holds the user's name, and GroupsHeader their groups, with commas between them.
	UserHeader   string `mapstructure:"user_header"`
	GroupsHeader string `mapstructure:"groups_header"`
	// Secret must come in the header Toolspan-Proxy-Secret. Without it, anyone who reaches the port could name themselves.
	Secret configopaque.String `mapstructure:"secret"`
}

// Enabled reports whether people can sign in without the token.
func (c Config) Enabled() bool { return c.OIDC.Issuer != "" || c.Proxy.UserHeader != "" }

// Validate implements confmap's validator.
func (c Config) Validate() error {
	listsPeople := len(c.Admins)+len(c.Viewers) > 0
	switch {
	case c.OIDC.Issuer != "" && c.OIDC.ClientID == "":
		return errors.New("oidc needs a client_id")
	case c.Proxy.UserHeader != "" && len(c.Proxy.Secret) < minSecretLength:
		return fmt.Errorf("proxy needs a secret of at least %d characters, which the proxy sends in %s", minSecretLength, proxySecretHeader)
	case c.Enabled() != listsPeople:
		return errors.New("set oidc or proxy together with admins or viewers")
	}
	return nil
}

// admit gives someone who has signed in their role, and reports whether either list has them.
func (c Config) admit(name string, groups []string) (person Person, admitted bool) {
	matches := func(entry string) bool {
		if group, isGroup := strings.CutPrefix(entry, "group:"); isGroup {
			return slices.ContainsFunc(groups, func(own string) bool { return strings.TrimSpace(own) == group })
		}
		return entry == "*" || sameName(entry, name)
	}
	admin := slices.ContainsFunc(c.Admins, matches)
	return Person{Name: name, Admin: admin}, admin || slices.ContainsFunc(c.Viewers, matches)
}

// sameName ignores case. It compares the lengths too, since EqualFold alone takes a look-alike such as the Kelvin sign for a K.
func sameName(a, b string) bool { return len(a) == len(b) && strings.EqualFold(a, b) }

// vouchesFor returns the user whom the proxy names. The name is empty if the request did not come through the proxy.
func (p ProxyConfig) vouchesFor(r *http.Request) (name string, groups []string) {
	if p.UserHeader == "" || !matchesSecret(r.Header.Get(proxySecretHeader), string(p.Secret)) {
		return "", nil
	}
	// The groups may come in one header or in several.
	allGroups := strings.Join(r.Header.Values(p.GroupsHeader), ",")
	return r.Header.Get(p.UserHeader), strings.Split(allGroups, ",")
}
