// Package otlpclient takes spans and log records, and gives them to another collector as OTLP over HTTP, or prints them.
// A [Sender] makes the requests and reads the answers. A [Courier] delivers a spool through one, and decides what is tried again.
package otlpclient

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	"go.opentelemetry.io/collector/config/configtls"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"golang.org/x/net/http/httpproxy"

	"github.com/toolspan/toolspan/internal/deliver"
)

const (
	// timeout limits one request.
	timeout      = time.Minute
	maxRedirects = 5
	protobufType = "application/x-protobuf"
	htmlType     = "text/html"
)

// Sender posts to one collector. It is safe for concurrent use.
type Sender struct {
	// Endpoint is the base address, to which /v1/traces and /v1/logs are added.
	Endpoint   *url.URL
	client     *http.Client
	credential Credential
}

// NewSender returns a sender that asks for its token before each request, so that a renewed one is used at once.
func NewSender(ctx context.Context, address string, trust configtls.ClientConfig, credential Credential) (Sender, error) {
	endpoint, err := ParseEndpoint(address)
	if err != nil {
		return Sender{}, err
	}
	tlsConfig, err := trust.LoadTLSConfig(ctx)
	if err != nil {
		return Sender{}, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = tlsConfig
	// net/http reads the proxy's variables once, and go-sdk makes it do so before main. A joined laptop sets them later.
	proxyFor := httpproxy.FromEnvironment().ProxyFunc()
	transport.Proxy = func(request *http.Request) (*url.URL, error) { return proxyFor(request.URL) }
	client := &http.Client{Transport: transport, CheckRedirect: checkRedirect}
	return Sender{Endpoint: endpoint, client: client, credential: credential}, nil
}

// checkRedirect follows only a redirect that keeps the method and the origin. The answer to a GET would pass for a delivery,
// and another origin must get neither the token nor the data.
func checkRedirect(next *http.Request, earlier []*http.Request) error {
	first := earlier[0].URL
	if next.Method != http.MethodPost || next.URL.Scheme != first.Scheme || next.URL.Host != first.Host || len(earlier) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

// Check sends an empty request, to learn whether the collector is there and takes the token.
func (s Sender) Check(ctx context.Context) error {
	_, err := s.post(ctx, spans, nil)
	return err
}

// Close ends the connections.
func (s Sender) Close() error {
	s.client.CloseIdleConnections()
	return nil
}

// ParseEndpoint checks a collector's address, and returns it without any /v1/traces at its end.
func ParseEndpoint(address string) (*url.URL, error) {
	endpoint, err := url.Parse(address)
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, errors.New("a collector's address must look like https://HOST:4318")
	}
	endpoint.Path = strings.TrimSuffix(endpoint.Path, "/v1/traces")
	return endpoint, nil
}

// Sink returns the sender as a destination with no spool. It tries once, and fails unless all is taken.
func (s Sender) Sink() deliver.Sink {
	return deliver.Sink{
		Traces: func(ctx context.Context, traces ptrace.Traces) error {
			body, err := (&ptrace.ProtoMarshaler{}).MarshalTraces(traces)
			if err != nil {
				return err
			}
			return s.postWhole(ctx, spans, body)
		},
		Logs: func(ctx context.Context, logs plog.Logs) error {
			body, err := (&plog.ProtoMarshaler{}).MarshalLogs(logs)
			if err != nil {
				return err
			}
			return s.postWhole(ctx, logRecords, body)
		},
	}
}

func (s Sender) postWhole(ctx context.Context, kind *signal, body []byte) error {
	taken, err := s.post(ctx, kind, body)
	if err == nil && taken.rejected > 0 {
		return fmt.Errorf("%s rejected %d %s: %s", s.Endpoint.Host, taken.rejected, kind.noun, taken.message)
	}
	return err
}

// post makes one request. An answer that is no success is a *refusal.
func (s Sender) post(ctx context.Context, kind *signal, body []byte) (receipt, error) {
	token, err := s.credential(ctx)
	if err != nil {
		return receipt{}, err
	}
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, _ = zipper.Write(body) // Writing to memory cannot fail.
	_ = zipper.Close()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.Endpoint.JoinPath(kind.path).String(), &zipped)
	if err != nil {
		return receipt{}, err
	}
	request.Header.Set("Content-Type", protobufType)
	request.Header.Set("Content-Encoding", "gzip")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := s.client.Do(request)
	if err != nil {
		// The outer error quotes the address, which can hold a key, and the inner one can quote a malformed answer.
		return receipt{}, fmt.Errorf("%s cannot be reached: %s", s.Endpoint.Host, harmless(errors.Unwrap(err).Error(), token))
	}
	defer response.Body.Close()
	return answer{Response: response, host: s.Endpoint.Host, token: token}.read(kind)
}
