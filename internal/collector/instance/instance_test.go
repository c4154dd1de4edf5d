package instance_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/receiver/receivertest"

	"github.com/toolspan/toolspan/internal/collector/collectortest"
	"github.com/toolspan/toolspan/internal/collector/instance"
)

type keepingFactory struct {
	component.Factory
	instance.Local[int]
}

func TestOnlyTheComponentsOfOneCollectorShareAValue(t *testing.T) {
	factory := &keepingFactory{Factory: receivertest.NewNopFactory()}
	host := collectortest.HostOf(factory)
	first := componenttest.NewNopTelemetrySettings()
	second := componenttest.NewNopTelemetrySettings()
	*factory.ForCollector(first) = 7

	assert.Equal(t, 7, *instance.Find[int](host, first, component.KindReceiver, "nop"))
	assert.Zero(t, *instance.Find[int](host, second, component.KindReceiver, "nop"), "another Collector with the same factory")
}

func TestWithoutAKeeperNothingIsShared(t *testing.T) {
	settings := componenttest.NewNopTelemetrySettings()
	for name, host := range map[string]component.Host{
		"a host that hides its factories": componenttest.NewNopHost(),
		"no such factory":                 collectortest.HostOf(),
		"a factory that keeps nothing":    collectortest.HostOf(receivertest.NewNopFactory()),
	} {
		*instance.Find[int](host, settings, component.KindReceiver, "nop") = 7
		assert.Zero(t, *instance.Find[int](host, settings, component.KindReceiver, "nop"), name)
	}
}
