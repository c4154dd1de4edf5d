package webextension

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"

	"github.com/toolspan/toolspan/internal/ui/web"
)

func TestTheIntakeIsTheReceiverThatTakesTraces(t *testing.T) {
	const both = `{grpc: {endpoint: "localhost:1"}, http: {endpoint: ":2"}}`
	for _, c := range []struct {
		protocols, pipeline, publicURL string
		want                           *web.Intake
	}{
		{protocols: both, pipeline: "traces/a", want: &web.Intake{URL: "http://127.0.0.1:2"}},
		{protocols: both, pipeline: "logs"},
		{protocols: both, pipeline: "traces", publicURL: "https://team.localhost:3", want: &web.Intake{URL: "https://team.localhost:2"}},
		{
			protocols: `{http: null, grpc: {endpoint: "[::1]:1", tls: {cert_file: a}, auth: {authenticator: b}}}`, pipeline: "traces",
			want: &web.Intake{URL: "https://[::1]:1", GRPC: true, NeedsToken: true},
		},
	} {
		written, err := confmap.NewRetrievedFromYAML([]byte(`{receivers: {otlp/b: {protocols: ` + c.protocols + `}},
			service: {pipelines: {` + c.pipeline + `: {receivers: [inbox, otlp/b]}}}}`))
		require.NoError(t, err)
		collector, err := written.AsConf()
		require.NoError(t, err)
		config := NewFactory().CreateDefaultConfig().(*Config)
		config.PublicURL = c.publicURL
		assert.Equal(t, c.want, config.intakeOf(collector), "%+v", c)
	}
}
