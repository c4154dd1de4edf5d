// Package httpserver takes the Collector's HTTP server settings and a handler, and gives the work of serving it.
package httpserver

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/config/confignet"
)

// DefaultConfig returns the config of a listener at an address, with a limit on the bytes of a request.
func DefaultConfig(address string, maxRequest int64) confighttp.ServerConfig {
	config := confighttp.NewDefaultServerConfig()
	config.NetAddr = confignet.AddrConfig{Endpoint: address, Transport: confignet.TransportTypeTCP}
	config.MaxRequestBodySize, config.ReadTimeout = maxRequest, 2*time.Minute
	return config
}

// Listen opens a listener and returns the work of serving on it. Outer wraps the Collector's own middleware, authentication included.
func Listen(ctx context.Context, host component.Host, telemetry component.TelemetrySettings, config *confighttp.ServerConfig,
	handler http.Handler, outer func(http.Handler) http.Handler,
) (func(context.Context), error) {
	server, err := config.ToServer(ctx, host.GetExtensions(), telemetry, handler)
	if err != nil {
		return nil, err
	}
	server.Handler = outer(server.Handler)
	listener, err := config.ToListener(ctx)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) {
		server.BaseContext = func(net.Listener) context.Context { return ctx }
		served := make(chan error, 1)
		go func() { served <- server.Serve(listener) }()
		select {
		case err := <-served:
			componentstatus.ReportStatus(host, componentstatus.NewFatalErrorEvent(err))
		case <-ctx.Done():
			grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
			defer cancel()
			if err := server.Shutdown(grace); errors.Is(err, context.DeadlineExceeded) {
				_ = server.Close()
			}
			<-served //nolint:errcheck // it is ErrServerClosed
		}
	}, nil
}
