package health

import (
	"context"
	"strings"
	"time"

	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/service/telemetry"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

// Listening returns a telemetry factory whose metrics are also tallied, whether or not they are exported.
func Listening(inner telemetry.Factory) telemetry.Factory {
	return telemetry.NewFactory(inner.CreateDefaultConfig,
		telemetry.WithCreateResource(inner.CreateResource), telemetry.WithCreateLogger(inner.CreateLogger), telemetry.WithCreateTracerProvider(inner.CreateTracerProvider),
		telemetry.WithCreateMeterProvider(func(ctx context.Context, settings telemetry.MeterSettings, config component.Config) (telemetry.MeterProvider, error) {
			created, err := inner.CreateMeterProvider(ctx, settings, config)
			return provider{created}, err
		}))
}

type provider struct{ telemetry.MeterProvider }

func (p provider) Meter(name string, options ...metric.MeterOption) metric.Meter {
	return meter{p.MeterProvider.Meter(name, options...)}
}

type meter struct{ metric.Meter }

func (m meter) Int64Counter(name string, options ...metric.Int64CounterOption) (metric.Int64Counter, error) {
	inner, err := m.Meter.Int64Counter(name, options...)
	if name == lostMetric || strings.HasPrefix(name, "otelcol_receiver_accepted_") || strings.HasPrefix(name, "otelcol_receiver_refused_") {
		return counter{inner, name}, err
	}
	return inner, err
}

// Float64Histogram hears of the requests that a listener refuses before any receiver sees them.
func (m meter) Float64Histogram(name string, options ...metric.Float64HistogramOption) (metric.Float64Histogram, error) {
	inner, err := m.Meter.Float64Histogram(name, options...)
	if name == "http.server.request.duration" || name == "rpc.server.call.duration" {
		return requests{inner}, err
	}
	return inner, err
}

type counter struct {
	metric.Int64Counter
	name string
}

func (counter) Enabled(context.Context) bool { return true }

func (c counter) Add(ctx context.Context, count int64, options ...metric.AddOption) {
	switch c.Int64Counter.Add(ctx, count, options...); {
	case count <= 0:
	case c.name == lostMetric:
		attributes := metric.NewAddConfig(options).Attributes()
		reason, _ := attributes.Value("reason")
		add(&tally.Lost, reason.AsString(), count)
	case strings.Contains(c.name, "_refused_"):
		add(&tally.Refused, "records, for lack of memory or disk", count)
	default:
		accept(client.FromContext(ctx).Auth, uint64(count))
	}
}

func accept(from client.AuthData, count uint64) {
	mu.Lock()
	defer mu.Unlock()
	if tally.Accepted += count; from == nil {
		return
	}
	if name, known := from.GetAttribute(mcpspan.Sender).(string); known {
		if tally.Senders == nil {
			tally.Senders = map[string]Contact{}
		}
		tally.Senders[name] = Contact{tally.Senders[name].Accepted + count, time.Now()}
	}
}

type requests struct{ metric.Float64Histogram }

func (requests) Enabled(context.Context) bool { return true }

var refusals = map[string]string{
	"400": "malformed or oversized requests", "413": "malformed or oversized requests", "415": "malformed or oversized requests",
	"INVALID_ARGUMENT": "malformed or oversized requests", "RESOURCE_EXHAUSTED": "malformed or oversized requests", "INTERNAL": "malformed or oversized requests",
	"401": "requests with no valid credential", "UNAUTHENTICATED": "requests with no valid credential",
}

func (r requests) Record(ctx context.Context, seconds float64, options ...metric.RecordOption) {
	r.Float64Histogram.Record(ctx, seconds, options...)
	attributes := metric.NewRecordConfig(options).Attributes()
	for _, key := range []attribute.Key{"http.response.status_code", "rpc.response.status_code"} {
		if status, found := attributes.Value(key); found && refusals[status.String()] != "" {
			add(&tally.Refused, refusals[status.String()], 1)
		}
	}
}
