package collectortest

import (
	"go.opentelemetry.io/collector/component"
)

// Host is the host of a Collector that was built from some factories.
type Host struct {
	Factories  []component.Factory
	Extensions map[component.ID]component.Component
}

// HostOf returns a host with no extensions.
func HostOf(factories ...component.Factory) Host { return Host{Factories: factories} }

// GetExtensions implements component.Host.
func (h Host) GetExtensions() map[component.ID]component.Component { return h.Extensions }

// GetFactory finds a factory by its type alone, since no two of toolspan's components have the same.
func (h Host) GetFactory(_ component.Kind, componentType component.Type) component.Factory {
	for _, factory := range h.Factories {
		if factory.Type() == componentType {
			return factory
		}
	}
	return nil
}
