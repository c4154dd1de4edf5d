package health

import (
	"context"
	"strings"

	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
)

// Listening returns a meter that also tells the tally what receivers accept and refuse, whether or not metrics are exported.
// A Collector whose meter provider gives such meters uses that tally.
func Listening(inner metric.Meter, tally *Tally) metric.Meter {
	return listeningMeter{Meter: inner, tally: tally}
}

// listeningTally returns the tally that the Collector's metrics go to, or nil if they go to none.
func listeningTally(settings component.TelemetrySettings) *Tally {
	meter, _ := settings.MeterProvider.Meter(meterName).(listeningMeter)
	return meter.tally
}

type listeningMeter struct {
	metric.Meter
	tally *Tally
}

func (m listeningMeter) Int64Counter(name string, options ...metric.Int64CounterOption) (metric.Int64Counter, error) {
	inner, err := m.Meter.Int64Counter(name, options...)
	accepted := strings.HasPrefix(name, "otelcol_receiver_accepted_")
	if accepted || strings.HasPrefix(name, "otelcol_receiver_refused_") {
		return recordCounter{Int64Counter: inner, tally: m.tally, accepted: accepted}, err
	}
	return inner, err
}

func (m listeningMeter) Float64Histogram(name string, options ...metric.Float64HistogramOption) (metric.Float64Histogram, error) {
	inner, err := m.Meter.Float64Histogram(name, options...)
	if name == "http.server.request.duration" || name == "rpc.server.call.duration" {
		return requestHistogram{Float64Histogram: inner, tally: m.tally}, err
	}
	return inner, err
}

// recordCounter hears of the records that a receiver has accepted, or else of those that it has refused.
type recordCounter struct {
	metric.Int64Counter
	tally    *Tally
	accepted bool
}

// Enabled keeps the counts coming while the Collector's metrics are off.
func (recordCounter) Enabled(context.Context) bool { return true }

func (c recordCounter) Add(ctx context.Context, records int64, options ...metric.AddOption) {
	c.Int64Counter.Add(ctx, records, options...)
	if c.accepted {
		c.tally.accept(client.FromContext(ctx).Auth, records)
	} else {
		c.tally.refuse(NoRoom, records)
	}
}

// requestHistogram hears of the requests that a listener refuses before any receiver sees them.
type requestHistogram struct {
	metric.Float64Histogram
	tally *Tally
}

// Enabled keeps the requests coming while the Collector's metrics are off.
func (requestHistogram) Enabled(context.Context) bool { return true }

func (h requestHistogram) Record(ctx context.Context, seconds float64, options ...metric.RecordOption) {
	h.Float64Histogram.Record(ctx, seconds, options...)
	attributes := metric.NewRecordConfig(options).Attributes()
	for _, key := range []attribute.Key{"http.response.status_code", "rpc.response.status_code"} {
		status, found := attributes.Value(key)
		if !found {
			continue
		}
		switch status.String() {
		case "400", "413", "415", "INVALID_ARGUMENT", "RESOURCE_EXHAUSTED", "INTERNAL":
			h.tally.refuse(Malformed, 1)
		case "401", "UNAUTHENTICATED":
			h.tally.refuse(Unauthenticated, 1)
		}
	}
}
