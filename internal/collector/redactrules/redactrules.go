// Package redactrules takes the redaction rules of a Collector's mcp processors, and gives them to its other components.
//
// A Collector creates all its components before it starts any. A processor adds its rules when it is created,
// so any component can ask for them when it starts.
package redactrules

import (
	"maps"
	"reflect"
	"slices"
	"sync"

	"go.opentelemetry.io/collector/component"

	"github.com/toolspan/toolspan/internal/collector/instance"
	"github.com/toolspan/toolspan/internal/process/redact"
)

// ProcessorType is the type of the processor whose factory keeps each Collector's Registry.
const ProcessorType = "mcp"

// Registry holds the rules of one Collector's mcp processors. The zero value is empty, and is safe for concurrent use.
type Registry struct {
	mu          sync.Mutex
	byProcessor map[string]redact.Config
}

// Find returns the registry of the caller's Collector.
func Find(host component.Host, settings component.TelemetrySettings) *Registry {
	return instance.Find[Registry](host, settings, component.KindProcessor, ProcessorType)
}

// Add records the rules that were written for a processor. One that was left at the defaults adds none.
func (r *Registry) Add(processor component.ID, rules redact.Config) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byProcessor == nil {
		r.byProcessor = map[string]redact.Config{}
	}
	r.byProcessor[processor.String()] = rules
}

// Rules returns the rules of the first processor by name that has any, or else the defaults. The caller must not change them.
//
// serve --no-content writes "content: false" under every processor, which must not hide the user's rules under a later one.
// So rules that say only that give way to later ones that keep no content either.
func (r *Registry) Rules() redact.Config {
	r.mu.Lock()
	defer r.mu.Unlock()
	chosen := redact.DefaultConfig()
	for i, name := range slices.Sorted(maps.Keys(r.byProcessor)) {
		rules := r.byProcessor[name]
		if i == 0 || onlyDropsContent(chosen) && !rules.Content {
			chosen = rules
		}
	}
	return chosen
}

func onlyDropsContent(rules redact.Config) bool {
	plain := redact.DefaultConfig()
	plain.Content = false
	return reflect.DeepEqual(rules, plain)
}
