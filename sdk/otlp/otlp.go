// Package otlp takes the OTEL_* environment variables, and gives a program that has no OpenTelemetry export yet
// global providers that export over OTLP.
package otlp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"
)

// queueSize is how many spans may wait for export. The stock 2,048 drops spans in a burst that a busy server makes in a second.
const queueSize = 32768

// Setup installs global providers that export over OTLP as the OTEL_* variables say: by default to
// http://localhost:4318, where toolspan listens. Metrics are exported only if OTEL_METRICS_EXPORTER is otlp.
// Call shutdown before the program exits, or its last spans are lost. It can be called after an error too.
func Setup(ctx context.Context, service string) (shutdown func(context.Context) error, err error) {
	var stops []func(context.Context) error
	shutdown = func(ctx context.Context) error {
		var errs []error
		for _, stop := range stops {
			errs = append(errs, stop(ctx))
		}
		return errors.Join(errs...)
	}
	if strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") {
		return shutdown, nil
	}
	// The environment comes last, so that OTEL_SERVICE_NAME overrides the name given here.
	about, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", service)),
		resource.WithHost(), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil && !errors.Is(err, resource.ErrPartialResource) {
		return shutdown, err
	}
	if os.Getenv("OTEL_TRACES_EXPORTER") != "none" {
		provider, err := tracerProvider(ctx, about)
		if err != nil {
			return shutdown, err
		}
		otel.SetTracerProvider(provider)
		stops = append(stops, provider.Shutdown)
	}
	if os.Getenv("OTEL_METRICS_EXPORTER") == "otlp" {
		provider, err := meterProvider(ctx, about)
		if err != nil {
			return shutdown, err
		}
		otel.SetMeterProvider(provider)
		stops = append(stops, provider.Shutdown)
	}
	return shutdown, nil
}

func tracerProvider(ctx context.Context, about *resource.Resource) (*trace.TracerProvider, error) {
	exporter, err := spanExporter(ctx)
	if err != nil {
		return nil, err
	}
	var batching []trace.BatchSpanProcessorOption
	if os.Getenv("OTEL_BSP_MAX_QUEUE_SIZE") == "" {
		batching = append(batching, trace.WithMaxQueueSize(queueSize))
	}
	return trace.NewTracerProvider(trace.WithResource(about), trace.WithBatcher(exporter, batching...)), nil
}

func meterProvider(ctx context.Context, about *resource.Resource) (*metric.MeterProvider, error) {
	exporter, err := metricExporter(ctx)
	if err != nil {
		return nil, err
	}
	return metric.NewMeterProvider(metric.WithResource(about), metric.WithReader(metric.NewPeriodicReader(exporter))), nil
}

// setting returns an OTLP exporter's variable for one signal, or else the one for all signals.
func setting(signal, name string) string {
	return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_"+signal+"_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
}

// plainByDefault returns the option that turns TLS off, if no endpoint is set. The Go exporters would otherwise use TLS on localhost.
func plainByDefault[Option any](signal string, insecure Option) []Option {
	if setting(signal, "ENDPOINT") != "" {
		return nil
	}
	return []Option{insecure}
}

func usesGRPC(signal string) (bool, error) {
	protocol := cmp.Or(setting(signal, "PROTOCOL"), "http/protobuf")
	if protocol != "grpc" && protocol != "http/protobuf" {
		return false, fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL is %q; use grpc or http/protobuf", protocol)
	}
	return protocol == "grpc", nil
}

func spanExporter(ctx context.Context) (trace.SpanExporter, error) {
	grpc, err := usesGRPC("TRACES")
	if err != nil {
		return nil, err
	}
	if grpc {
		return otlptracegrpc.New(ctx, plainByDefault("TRACES", otlptracegrpc.WithInsecure())...)
	}
	return otlptracehttp.New(ctx, plainByDefault("TRACES", otlptracehttp.WithInsecure())...)
}

func metricExporter(ctx context.Context) (metric.Exporter, error) {
	grpc, err := usesGRPC("METRICS")
	if err != nil {
		return nil, err
	}
	if grpc {
		return otlpmetricgrpc.New(ctx, plainByDefault("METRICS", otlpmetricgrpc.WithInsecure())...)
	}
	return otlpmetrichttp.New(ctx, plainByDefault("METRICS", otlpmetrichttp.WithInsecure())...)
}
