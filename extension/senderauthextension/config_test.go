package senderauthextension_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/component"

	"github.com/toolspan/toolspan/extension/senderauthextension"
	"github.com/toolspan/toolspan/internal/collector/collectortest"
)

func TestAGoodConfigIsReadWhole(t *testing.T) {
	factory := senderauthextension.NewFactory()
	want := factory.CreateDefaultConfig().(*senderauthextension.Config)
	want.Store.Embedded = new(component.MustNewIDWithName("embeddedclickhouse", "team"))
	want.Cache = "/var/lib/otelcol/senders.json"
	want.OIDC = senderauthextension.OIDCConfig{
		Issuer:      "https://issuer.example",
		Audience:    "toolspan",
		Role:        "staff",
		ServiceRole: "gateway",
		UserClaim:   "email",
	}
	assert.Equal(t, want, collectortest.GoodConfig(t, factory))
}

func TestBadConfigsNameTheirKey(t *testing.T) {
	collectortest.RefusesBadConfigs(t, senderauthextension.NewFactory())
}
