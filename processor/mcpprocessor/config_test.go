package mcpprocessor_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolspan/toolspan/internal/collector/collectortest"
	"github.com/toolspan/toolspan/processor/mcpprocessor"
)

func TestAGoodConfigIsReadWhole(t *testing.T) {
	config := collectortest.GoodConfig(t, mcpprocessor.NewFactory()).(*mcpprocessor.Config)
	assert.Equal(t, mcpprocessor.RedactionConfig{
		Content:         false,
		MaxContentBytes: 16384, // the default
		Keys:            []string{"pin"},
		Patterns:        map[string]string{"badge": `BADGE-\d+`},
		AllowKeys:       []string{"page_token"},
		AllowPatterns:   []string{"sk-example-.*"},
		DropContent:     []string{"mail/*"},
		MaskEmails:      true,
		UserHashKey:     "pepper",
	}, config.Redaction)
	assert.Equal(t, "/var/lib/otelcol/baseline", config.Baseline)
	assert.Equal(t, map[string]string{"shop": "shop-server"}, config.ServerAliases)
}

func TestBadConfigsNameTheirKey(t *testing.T) {
	collectortest.RefusesBadConfigs(t, mcpprocessor.NewFactory())
}
