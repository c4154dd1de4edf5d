// Package proxy takes the HTTP requests of MCP clients, passes them to upstream servers and the replies back,
// and gives a spool the calls that they carry.
//
// The work has two halves. An exchange carries one request and its reply, on the HTTP server's goroutines, and only copies
// what passes. It queues the copies for the ledger, which pairs them into calls on the recorder's goroutine.
//
// httputil.ReverseProxy does the copying. The types around it keep net/http from changing what a direct connection would do:
// client and clientConn face the client, requestBody and upload carry a request that outlasts its reply, and upstreamConn
// faces the upstream. The files metadata.go and resource.go lead clients to OAuth's metadata.
package proxy

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/toolspan/toolspan/internal/base/loopback"
	"github.com/toolspan/toolspan/internal/process/redact"
)

const (
	// bufferSize is how much of a body is copied at a time.
	bufferSize = 64 << 10
	// headerDelay is how long the headers of a reply of known length wait for its body, so that most replies are one write.
	headerDelay = 5 * time.Millisecond

	readHeaderTimeout = time.Minute
	idleTimeout       = 5 * time.Minute
	// shutdownGrace is how long open calls have to finish when the proxy stops.
	shutdownGrace = 2 * time.Second

	forwardedForHeader = "X-Forwarded-For"
)

// Options configure a Proxy.
type Options struct {
	// Routes must not be empty.
	Routes []Route
	// AllowHosts are the names, beyond localhost and IP addresses, by which clients may reach the proxy.
	AllowHosts []string
	User       UserSource
	Redactor   *redact.Redactor
	SpoolDir   string
	// Warn, if it is set, is told why clients could not sign in to an upstream. It may be called from any goroutine.
	Warn func(text string)
}

// Proxy is an http.Handler. Close it once the server has stopped.
type Proxy struct {
	options   Options
	transport *http.Transport
	reverse   httputil.ReverseProxy
	ledgers   map[*Route]*ledger
	warnings  *lru.Cache[string, bool]
	// reading counts the exchanges, and the decompression that can outlast them.
	reading sync.WaitGroup
}

// New returns a proxy that has begun to record.
func New(options Options) *Proxy {
	p := &Proxy{options: options, transport: newTransport(), ledgers: map[*Route]*ledger{}}
	p.warnings, _ = lru.New[string, bool](maxWarnings) // it fails only for a size that is not positive
	for i := range options.Routes {
		route := &options.Routes[i]
		p.ledgers[route] = newLedger(options, route)
	}
	p.reverse = httputil.ReverseProxy{
		Transport:     roundTripper(p.roundTrip),
		FlushInterval: headerDelay,
		BufferPool:    &bufferPool{},
		ErrorLog:      log.New(io.Discard, "", 0), // its messages quote URLs, and each failure is recorded
		Rewrite:       rewrite,
		ModifyResponse: func(response *http.Response) error {
			exchangeOf(response.Request).respond(response)
			return nil
		},
		ErrorHandler: p.upstreamFailed,
	}
	return p
}

// Serve answers on a listener until ctx ends, and then gives open calls a moment to finish.
func (p *Proxy) Serve(ctx context.Context, listener net.Listener) error {
	// Its end stops the exchanges that closing the server does not reach, such as upgraded ones.
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	defer stopServing()
	server := &http.Server{
		Handler:           p,
		Protocols:         new(http.Protocols),
		ReadHeaderTimeout: readHeaderTimeout,
		IdleTimeout:       idleTimeout,
		ErrorLog:          p.reverse.ErrorLog,
		BaseContext:       func(net.Listener) context.Context { return serving },
		ConnContext:       withConn,
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		<-ctx.Done()
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
		defer cancel()
		if err := server.Shutdown(grace); err != nil {
			_ = server.Close()
		}
	}()
	if err := server.Serve(clientListener{Listener: listener}); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	<-stopped
	return nil
}

// Close records what is still open as disconnected, and waits for the recorders. It may be called only once.
func (p *Proxy) Close() {
	p.reading.Wait()
	var closing sync.WaitGroup
	for _, ledger := range p.ledgers {
		closing.Go(ledger.close)
	}
	closing.Wait()
}

// ServeHTTP passes one request to its upstream, and the reply back.
func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	route, path := findRoute(p.options.Routes, sentPath(r.URL))
	if route == nil {
		http.Error(w, "No upstream has this path.", http.StatusNotFound)
		return
	}
	client, ctx := newClient(w, r)
	defer client.release()
	exchange := p.begin(client, route, path)
	// This is deferred because ReverseProxy panics to abort a reply that broke off.
	replyWhole := false
	defer func() { exchange.finish(replyWhole) }()
	if p.allows(r.Host) {
		p.forward(ctx, exchange)
	} else {
		exchange.refuse(http.StatusForbidden, "The Host header names another site. If that name is this proxy's, give it with --allow-host.")
	}
	replyWhole = true
}

func (p *Proxy) forward(ctx context.Context, exchange *exchange) {
	in := exchange.client.request
	if in.ContentLength < 0 && in.Trailer == nil {
		in.Trailer = http.Header{} // the HTTP server fills this map with the trailers that were not announced
	}
	if exchange.body != nil {
		exchange.upload, ctx = newUpload(ctx, exchange.body)
	}
	out := in.WithContext(context.WithValue(ctx, exchangeKey{}, exchange))
	exchange.dispatched = time.Now()
	p.reverse.ServeHTTP(exchange.client, out)
}

// exchangeKey is the key under which a request's context carries its exchange to ReverseProxy's hooks.
type exchangeKey struct{}

func exchangeOf(r *http.Request) *exchange { return r.Context().Value(exchangeKey{}).(*exchange) }

// allows stands in for the upstream's check against DNS rebinding, which sees only the Host that the proxy sends.
func (p *Proxy) allows(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	return loopback.Is(host) || net.ParseIP(strings.Trim(host, "[]")) != nil || p.isAllowedName(host)
}

func (p *Proxy) isAllowedName(name string) bool {
	return slices.ContainsFunc(p.options.AllowHosts, func(allowed string) bool { return strings.EqualFold(allowed, name) })
}

// rewrite addresses a request to its upstream.
func rewrite(r *httputil.ProxyRequest) {
	exchange := exchangeOf(r.In)
	r.Out.URL = exchange.entry.route.target(exchange.upstreamPath, r.In.URL.RawQuery)
	r.Out.URL.ForceQuery = r.In.URL.ForceQuery
	r.Out.Host = ""
	if exchange.upload != nil {
		r.Out.Body = exchange.upload
	}
	r.Out.Trailer = r.In.Trailer // a copy would lack the values, which come after the body
	// ReverseProxy removes these, but the upstream should learn what a load balancer in front has said.
	for _, name := range []string{"Forwarded", forwardedForHeader, "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values, found := r.In.Header[name]; found {
			r.Out.Header[name] = values
		}
	}
	// An upstream that trusts its own machine must learn that this client is elsewhere.
	if client := exchange.entry.clientAddress; !loopback.Is(client) {
		hops := append(slices.Clone(r.In.Header[forwardedForHeader]), client)
		r.Out.Header.Set(forwardedForHeader, strings.Join(hops, ", "))
	}
	// A stream's first event may have to be rewritten, so it must not be compressed.
	if exchange.opensStream() {
		r.Out.Header.Del("Accept-Encoding")
	}
}

func (p *Proxy) upstreamFailed(_ http.ResponseWriter, r *http.Request, err error) {
	exchange := exchangeOf(r)
	switch {
	case exchange.requestCut():
		// The call is recorded as one that its client gave up, but the client may still be listening.
		exchange.client.refuse(http.StatusBadRequest, "The request's body was cut short or malformed.")
	case r.Context().Err() != nil:
		panic(http.ErrAbortHandler) // the client has gone or the proxy is stopping, and a plain return would answer 200
	default:
		exchange.refuse(http.StatusBadGateway, "The upstream did not answer: "+p.options.Redactor.Message(err.Error()))
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// bufferPool implements httputil.BufferPool.
type bufferPool struct{ pool sync.Pool }

func (b *bufferPool) Get() []byte {
	if buffer, ok := b.pool.Get().(*[bufferSize]byte); ok {
		return buffer[:]
	}
	return make([]byte, bufferSize)
}

func (b *bufferPool) Put(buffer []byte) { b.pool.Put((*[bufferSize]byte)(buffer)) }
