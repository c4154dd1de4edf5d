// Package otlpclient sends spans and log records to another collector, as OTLP over HTTP.
// Unlike the stock exporter, it takes a refused login for something that will pass.
package otlpclient

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	"go.opentelemetry.io/collector/config/configtls"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/toolspan/toolspan/internal/deliver"
)

// TokenEnv holds the bearer token to send.
const TokenEnv = "TOOLSPAN_TOKEN" //nolint:gosec // a variable's name

const timeout = time.Minute

// Sender posts to one collector.
type Sender struct {
	// Endpoint is the base address, to which /v1/traces and /v1/logs are added.
	Endpoint *url.URL
	client   *http.Client
	token    func() string
}

// NewSender returns a sender that asks for its token before each request, so that a renewed one is used at once.
func NewSender(ctx context.Context, address string, trust configtls.ClientConfig, token func() string) (Sender, error) {
	endpoint, err := ParseEndpoint(address)
	if err != nil {
		return Sender{}, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig, err = trust.LoadTLSConfig(ctx)
	// A hotel's sign-in page redirects, and then answers 200.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return Sender{endpoint, &http.Client{Transport: transport, CheckRedirect: stay}, token}, err
}

// Check sends an empty request, to learn whether the collector is there and takes the token.
func (s Sender) Check(ctx context.Context) error { return s.post(ctx, "v1/traces", nil) }

// Close ends the connections.
func (s Sender) Close() error {
	s.client.CloseIdleConnections()
	return nil
}

// ParseEndpoint checks a collector's address.
func ParseEndpoint(address string) (*url.URL, error) {
	endpoint, err := url.Parse(address)
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, errors.New("a collector's address must look like https://HOST:4318")
	}
	endpoint.Path = strings.TrimSuffix(endpoint.Path, "/v1/traces")
	return endpoint, nil
}

// Sink returns the sender as a destination.
func (s Sender) Sink() deliver.Sink {
	return deliver.Sink{
		Traces: func(ctx context.Context, traces ptrace.Traces) error {
			body, err := (&ptrace.ProtoMarshaler{}).MarshalTraces(traces)
			return errors.Join(err, s.post(ctx, "v1/traces", body))
		},
		Logs: func(ctx context.Context, logs plog.Logs) error {
			body, err := (&plog.ProtoMarshaler{}).MarshalLogs(logs)
			return errors.Join(err, s.post(ctx, "v1/logs", body))
		},
	}
}

func (s Sender) post(ctx context.Context, path string, body []byte) error {
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, _ = zipper.Write(body) // to memory
	_ = zipper.Close()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.Endpoint.JoinPath(path).String(), &zipped)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-protobuf")
	request.Header.Set("Content-Encoding", "gzip")
	if token := s.token(); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10)
	failure := fmt.Errorf("%s answered %s", s.Endpoint.Host, response.Status)
	switch code := response.StatusCode; {
	case strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") && code < 300:
		return fmt.Errorf("%s answered with a web page, so it is no collector", s.Endpoint.Host)
	case code < 300:
		return nil
	case code == http.StatusNotFound && path == "v1/logs":
		return nil // a backend for traces only, whose spans must not wait behind these
	case code == http.StatusBadRequest || code == http.StatusRequestEntityTooLarge:
		return consumererror.NewPermanent(failure)
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return fmt.Errorf("%w; it needs a valid token", failure)
	}
	return failure
}
