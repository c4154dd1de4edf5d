package observe

import (
	"context"
	"net/http"
	"net/url"
)

// queryHeader carries a request's query to the instrumentation, since go-sdk shows its middleware only the headers.
const queryHeader = "Toolspan-Query"

// Origin is the HTTP request that a call came in, if it did.
type Origin struct {
	Header http.Header
	// Subject is the user of a verified bearer token.
	Subject string
}

// Query returns the request's query parameters, if it passed through Handler.
func (o Origin) Query() url.Values {
	query, _ := url.ParseQuery(o.Header.Get(queryHeader))
	return query
}

type headerKey struct{}

// Handler makes each request's query, and in an HTTP+SSE session its headers too, known to the instrumentation.
func Handler(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := r.Header.Clone()
		header.Set(queryHeader, r.URL.RawQuery)
		r = r.WithContext(WithHeader(r.Context(), header))
		r.Header = header
		next.ServeHTTP(w, r)
	})
}

// WithHeader returns a context in which HeaderOf finds header.
func WithHeader(ctx context.Context, header http.Header) context.Context {
	return context.WithValue(ctx, headerKey{}, header)
}

// HeaderOf returns the header of the request that ctx comes from, or nil.
func HeaderOf(ctx context.Context) http.Header {
	header, _ := ctx.Value(headerKey{}).(http.Header)
	return header
}
