// Package instance takes a component's host and settings, and gives a value that the components of one Collector share.
//
// A stock Collector has no place for such a value, short of an extension that the user would have to configure. But its host
// hands out the factories that it was built from. So one component's factory embeds a [Local], and the others call [Find].
package instance

import (
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/pdata/pcommon"
)

// Local holds one T for each Collector that uses a factory. The values last as long as the factory, which a Collector
// makes anew whenever it loads its config. The zero value is ready, and is safe for concurrent use.
type Local[T any] struct {
	mu sync.Mutex
	// A Resource is a reference, and a Collector gives the same one to all its components and to no other's.
	byCollector map[pcommon.Resource]*T
}

// ForCollector returns the value of the Collector that made the settings. It starts as T's zero value.
func (l *Local[T]) ForCollector(settings component.TelemetrySettings) *T {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byCollector == nil {
		l.byCollector = map[pcommon.Resource]*T{}
	}
	if l.byCollector[settings.Resource] == nil {
		l.byCollector[settings.Resource] = new(T)
	}
	return l.byCollector[settings.Resource]
}

// factoryHost is the Collector's hostcapabilities.ComponentFactory, whose package would link a part of its service.
type factoryHost interface {
	GetFactory(component.Kind, component.Type) component.Factory
}

// keeper is a factory that embeds a Local.
type keeper[T any] interface {
	ForCollector(component.TelemetrySettings) *T
}

// Find returns the value that the factory of one type of component keeps for the caller's Collector.
// If the Collector was built without that component, it returns a new zero value that nobody shares.
func Find[T any](host component.Host, settings component.TelemetrySettings, kind component.Kind, keeperType string) *T {
	factories, ok := host.(factoryHost)
	if !ok {
		return new(T)
	}
	factory, ok := factories.GetFactory(kind, component.MustNewType(keeperType)).(keeper[T])
	if !ok {
		return new(T)
	}
	return factory.ForCollector(settings)
}
