//go:generate go tool -modfile=../../tools.mod mdatagen metadata.yaml

// Package heartbeatreceiver takes what its Collector has accepted, refused and lost, and gives a log record with those counts
// at each interval, which also shows that the Collector is alive.
package heartbeatreceiver

import (
	"time"

	"go.opentelemetry.io/collector/receiver"

	"github.com/toolspan/toolspan/internal/base/datadir"
	"github.com/toolspan/toolspan/internal/collector/health"
	"github.com/toolspan/toolspan/internal/collector/heartbeat"
	"github.com/toolspan/toolspan/internal/collector/instance"
	"github.com/toolspan/toolspan/internal/collector/sharedreceiver"
	"github.com/toolspan/toolspan/receiver/heartbeatreceiver/internal/metadata"
)

// factory also keeps each Collector's tally, where health.FindTally looks for it.
type factory struct {
	receiver.Factory
	instance.Local[health.Tally]
}

// NewFactory returns the receiver's factory.
func NewFactory() receiver.Factory {
	return &factory{Factory: sharedreceiver.NewFactory(metadata.Type, metadata.LogsStability, defaultConfig, prepare)}
}

func defaultConfig() *Config {
	return &Config{Interval: time.Minute, Role: heartbeat.Collector, Spool: datadir.Default().Spool()}
}
