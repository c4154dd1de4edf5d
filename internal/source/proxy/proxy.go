// Package proxy stands in front of HTTP MCP servers, passes their traffic through, and records it.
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

	"github.com/toolspan/toolspan/internal/base/loopback"
	"github.com/toolspan/toolspan/internal/process/redact"
)

// Options configure a Proxy.
type Options struct {
	Routes []Route
	// AllowHosts are the names, beyond localhost and IP addresses, by which clients may reach the proxy.
	AllowHosts []string
	User       UserSource
	Redactor   *redact.Redactor
	SpoolDir   string
}

// Proxy is an http.Handler. Close it once the server has stopped.
type Proxy struct {
	options Options
	reverse httputil.ReverseProxy
	ledger  *ledger
	// reading counts the exchanges, and the decompression that can outlast them.
	reading sync.WaitGroup
}

// New returns a proxy that has begun to record.
func New(options Options) *Proxy {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DisableCompression, transport.MaxIdleConns, transport.MaxIdleConnsPerHost = true, 1024, 1024
	p := &Proxy{options: options, ledger: newLedger(options)}
	p.reverse = httputil.ReverseProxy{
		Transport:      transport,
		BufferPool:     &buffers{},
		ErrorLog:       log.New(io.Discard, "", 0), // its messages quote URLs, and each failure is recorded
		Rewrite:        rewrite,
		ModifyResponse: func(response *http.Response) error { return exchangeOf(response.Request).respond(response) },
		ErrorHandler: func(w http.ResponseWriter, r *http.Request, err error) {
			if r.Context().Err() == nil {
				exchangeOf(r).refuse(w, http.StatusBadGateway, "The upstream did not answer: "+options.Redactor.Message(err.Error()))
			}
		},
	}
	return p
}

type exchangeKey struct{}

func exchangeOf(r *http.Request) *exchange { return r.Context().Value(exchangeKey{}).(*exchange) }

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	route, path := find(p.options.Routes, r.URL.EscapedPath())
	if route == nil {
		http.Error(w, "No upstream has this path.", http.StatusNotFound)
		return
	}
	e := p.begin(r, route, path)
	// ReverseProxy panics to abort a reply that broke off.
	defer func() { e.finish(r.Context().Err() != nil) }()
	if !p.allows(r.Host) {
		e.refuse(w, http.StatusForbidden, "The Host header names another site. If that name is this proxy's, give it with --allow-host.")
		return
	}
	e.dispatched = time.Now()
	p.reverse.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), exchangeKey{}, e)))
}

// allows stands in for the upstream's check against DNS rebinding, which sees only the Host that the proxy sends.
func (p *Proxy) allows(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	return loopback.Is(host) || net.ParseIP(strings.Trim(host, "[]")) != nil ||
		slices.ContainsFunc(p.options.AllowHosts, func(allowed string) bool { return strings.EqualFold(allowed, host) })
}

func rewrite(r *httputil.ProxyRequest) {
	e := exchangeOf(r.In)
	r.Out.URL, r.Out.Host = e.route.target(e.path, r.In.URL.RawQuery), ""
	// What a load balancer in front has said stays said.
	for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values, found := r.In.Header[name]; found {
			r.Out.Header[name] = values
		}
	}
	// An upstream that trusts its own machine must learn that this client is elsewhere.
	if !loopback.Is(e.address) {
		r.Out.Header.Set("X-Forwarded-For", strings.Join(append(slices.Clone(r.In.Header["X-Forwarded-For"]), e.address), ", "))
	}
	if e.opensStream() { // its first event may have to be rewritten
		r.Out.Header.Del("Accept-Encoding")
	}
}

// Serve answers on a listener until ctx ends, and then gives open calls a moment to finish.
func (p *Proxy) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{Handler: p, ReadHeaderTimeout: time.Minute, IdleTimeout: 5 * time.Minute, ErrorLog: p.reverse.ErrorLog}
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		<-ctx.Done()
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		if server.Shutdown(grace) != nil {
			_ = server.Close()
		}
	}()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	<-stopped
	return nil
}

// Close records what is still open as disconnected.
func (p *Proxy) Close() {
	p.reading.Wait()
	p.ledger.close()
}

type buffers struct{ pool sync.Pool }

const bufferSize = 64 << 10

func (b *buffers) Get() []byte {
	if buffer, ok := b.pool.Get().(*[bufferSize]byte); ok {
		return buffer[:]
	}
	return make([]byte, bufferSize)
}

func (b *buffers) Put(buffer []byte) { b.pool.Put((*[bufferSize]byte)(buffer)) }
