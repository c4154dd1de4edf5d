// Package otlp sets up OpenTelemetry export for a program that has none yet.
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

// Setup installs global providers that export over OTLP as the OTEL_* variables say: by default to
// http://localhost:4318, where toolspan listens. Metrics are exported only if OTEL_METRICS_EXPORTER is otlp.
// Call shutdown before the program exits, or its last spans are lost.
func Setup(ctx context.Context, service string) (shutdown func(context.Context) error, err error) {
	var stops []func(context.Context) error
	shutdown = func(ctx context.Context) (err error) {
		for _, stop := range stops {
			err = errors.Join(err, stop(ctx))
		}
		return err
	}
	if strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") {
		return shutdown, nil
	}
	about, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", service)),
		resource.WithHost(), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil && !errors.Is(err, resource.ErrPartialResource) {
		return shutdown, err
	}
	if os.Getenv("OTEL_TRACES_EXPORTER") != "none" {
		exporter, err := spanExporter(ctx)
		if err != nil {
			return shutdown, err
		}
		// The stock queue of 2,048 drops spans in a burst that a busy server makes in a second.
		var batching []trace.BatchSpanProcessorOption
		if os.Getenv("OTEL_BSP_MAX_QUEUE_SIZE") == "" {
			batching = append(batching, trace.WithMaxQueueSize(32768))
		}
		provider := trace.NewTracerProvider(trace.WithResource(about), trace.WithBatcher(exporter, batching...))
		otel.SetTracerProvider(provider)
		stops = append(stops, provider.Shutdown)
	}
	if os.Getenv("OTEL_METRICS_EXPORTER") == "otlp" {
		exporter, err := metricExporter(ctx)
		if err != nil {
			return shutdown, err
		}
		provider := metric.NewMeterProvider(metric.WithResource(about), metric.WithReader(metric.NewPeriodicReader(exporter)))
		otel.SetMeterProvider(provider)
		stops = append(stops, provider.Shutdown)
	}
	return shutdown, nil
}

func setting(signal, name string) string {
	return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_"+signal+"_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
}

// local returns the option that turns TLS off, if no endpoint is set. The Go exporters would try it on localhost.
func local[Option any](signal string, insecure Option) []Option {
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
	if grpc, err := usesGRPC("TRACES"); err != nil {
		return nil, err
	} else if grpc {
		return otlptracegrpc.New(ctx, local("TRACES", otlptracegrpc.WithInsecure())...)
	}
	return otlptracehttp.New(ctx, local("TRACES", otlptracehttp.WithInsecure())...)
}

func metricExporter(ctx context.Context) (metric.Exporter, error) {
	if grpc, err := usesGRPC("METRICS"); err != nil {
		return nil, err
	} else if grpc {
		return otlpmetricgrpc.New(ctx, local("METRICS", otlpmetricgrpc.WithInsecure())...)
	}
	return otlpmetrichttp.New(ctx, local("METRICS", otlpmetrichttp.WithInsecure())...)
}
