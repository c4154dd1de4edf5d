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

	"github.com/toolspan/toolspan/internal/collector/worker"
)

const (
	readTimeout = 2 * time.Minute
	// shutdownGrace is how long requests in progress may take once the server is told to stop.
	shutdownGrace = 2 * time.Second
)

// DefaultConfig returns the config of a listener at an address, with a limit on the size of a request.
func DefaultConfig(address string, maxRequestBytes int64) confighttp.ServerConfig {
	config := confighttp.NewDefaultServerConfig()
	config.NetAddr = confignet.AddrConfig{Endpoint: address, Transport: confignet.TransportTypeTCP}
	config.MaxRequestBodySize = maxRequestBytes
	config.ReadTimeout = readTimeout
	return config
}

// Server is a component's HTTP server.
type Server struct {
	Config    *confighttp.ServerConfig
	Telemetry component.TelemetrySettings
	// Handler gets the requests that have passed the Collector's own middleware, authentication included.
	Handler http.Handler
	// BeforeAuth wraps that middleware. It may be nil.
	BeforeAuth func(http.Handler) http.Handler
}

// Listen opens the listener and returns the work of serving on it. The caller must run that work, which closes the listener.
func (s Server) Listen(ctx context.Context, host component.Host) (worker.Work, error) {
	server, err := s.Config.ToServer(ctx, host.GetExtensions(), s.Telemetry, s.Handler)
	if err != nil {
		return nil, err
	}
	if s.BeforeAuth != nil {
		server.Handler = s.BeforeAuth(server.Handler)
	}
	listener, err := s.Config.ToListener(ctx)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) { serve(ctx, host, server, listener) }, nil
}

func serve(ctx context.Context, host component.Host, server *http.Server, listener net.Listener) {
	// Requests that never end by themselves, such as the live feed, end with ctx.
	server.BaseContext = func(net.Listener) context.Context { return ctx }
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	select {
	case err := <-served:
		componentstatus.ReportStatus(host, componentstatus.NewFatalErrorEvent(err))
	case <-ctx.Done():
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
		defer cancel()
		if err := server.Shutdown(grace); errors.Is(err, context.DeadlineExceeded) {
			_ = server.Close()
		}
		<-served //nolint:errcheck // it is ErrServerClosed
	}
}
