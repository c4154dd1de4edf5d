package senderauthextension

import (
	"context"
	"net/http"

	"go.opentelemetry.io/collector/extension/extensionmiddleware"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// A sender whose token cannot be checked must be told to try again, since exporters drop their data on a 401.
// Over gRPC an authenticator's error can carry that status. Over HTTP the Collector makes a 401 of every error,
// so the extension is also a middleware: the authenticator marks such a request, and the middleware answers it.

const (
	undecidedText = "the token cannot be checked now; try again"
	// retryAfter is in seconds, and about as long as a failure to reach the issuer is remembered.
	retryAfter = "5"
)

type (
	undecidedKey struct{}
	// probeKey marks a request of our own. Its value is a *bool, which the middleware sets.
	probeKey struct{}
)

var _ extensionmiddleware.HTTPServer = (*authenticator)(nil)

// GetHTTPHandler implements extensionmiddleware.HTTPServer.
func (*authenticator) GetHTTPHandler(context.Context) (extensionmiddleware.WrapHTTPHandlerFunc, error) {
	return func(_ context.Context, next http.Handler) (http.Handler, error) { return stopUndecided(next), nil }, nil
}

func stopUndecided(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if reached, isProbe := r.Context().Value(probeKey{}).(*bool); isProbe {
			*reached = true
			return
		}
		if r.Context().Value(undecidedKey{}) == nil {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Retry-After", retryAfter)
		writeStatus(w, r, status.New(codes.Unavailable, undecidedText))
	})
}

// writeStatus answers 503 with a Status in the encoding of the request, as OTLP asks.
func writeStatus(w http.ResponseWriter, r *http.Request, failure *status.Status) {
	contentType, marshal := "application/json", protojson.Marshal
	if r.Header.Get("Content-Type") == "application/x-protobuf" {
		contentType, marshal = "application/x-protobuf", proto.Marshal
	}
	body, _ := marshal(failure.Proto()) // It holds a number and a constant.
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(http.StatusServiceUnavailable)
	_, _ = w.Write(body)
}

// askToRetry is what Authenticate returns for a token that could not be checked.
func (a *authenticator) askToRetry(ctx context.Context) (context.Context, error) {
	server, isHTTP := ctx.Value(http.ServerContextKey).(*http.Server)
	if _, isGRPC := grpc.Method(ctx); isGRPC || !isHTTP {
		return ctx, status.Error(codes.Unavailable, undecidedText)
	}
	if !a.hasMiddleware(server) { //nolint:contextcheck // The probe must carry nothing of this request.
		// This makes net/http close the connection with no answer, which OTLP's clients are to retry as well.
		panic(http.ErrAbortHandler)
	}
	return context.WithValue(ctx, undecidedKey{}, true), nil
}

// hasMiddleware reports whether a server would stop a marked request. One that would not must never be given any.
// Nothing tells an extension where it is installed, so it passes an empty request to the server's handler, once.
func (a *authenticator) hasMiddleware(server *http.Server) bool {
	if known, found := a.guarded.Load(server); found {
		return known.(bool)
	}
	reached := false
	ctx := context.WithValue(context.Background(), probeKey{}, &reached)
	probe, err := http.NewRequestWithContext(ctx, http.MethodOptions, "http://localhost/", http.NoBody)
	if err != nil || server.Handler == nil {
		return false
	}
	server.Handler.ServeHTTP(unheard{}, probe)
	a.guarded.Store(server, reached)
	return reached
}

// unheard takes the answer to a probe.
type unheard struct{}

func (unheard) Header() http.Header            { return http.Header{} }
func (unheard) Write(data []byte) (int, error) { return len(data), nil }
func (unheard) WriteHeader(int)                {}
