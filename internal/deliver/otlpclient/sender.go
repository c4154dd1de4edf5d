// Package otlpclient takes spans and log records, and gives them to another collector as OTLP over HTTP, or prints them.
// Unlike the stock exporter, it treats a refused token as a failure to retry, since a laptop's token can expire and be renewed.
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

const (
	// timeout limits one request, and one run of a token's command.
	timeout = time.Minute
	// maxDrained is how much of a response is read, so that its connection can be used again.
	maxDrained = 64 << 10

	tracesPath = "v1/traces"
	logsPath   = "v1/logs"
)

// Sender posts to one collector. It is safe for concurrent use if its token function is.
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
	tlsConfig, err := trust.LoadTLSConfig(ctx)
	if err != nil {
		return Sender{}, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = tlsConfig
	// Redirects are not followed: a hotel's network redirects to its sign-in page, whose 200 would pass for a delivery.
	noRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	client := &http.Client{Transport: transport, CheckRedirect: noRedirects}
	return Sender{Endpoint: endpoint, client: client, token: token}, nil
}

// Check sends an empty request, to learn whether the collector is there and takes the token.
func (s Sender) Check(ctx context.Context) error { return s.post(ctx, tracesPath, nil) }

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

// Sink returns the sender as a destination.
func (s Sender) Sink() deliver.Sink {
	return deliver.Sink{
		Traces: func(ctx context.Context, traces ptrace.Traces) error {
			body, err := (&ptrace.ProtoMarshaler{}).MarshalTraces(traces)
			if err != nil {
				return err
			}
			return s.post(ctx, tracesPath, body)
		},
		Logs: func(ctx context.Context, logs plog.Logs) error {
			body, err := (&plog.ProtoMarshaler{}).MarshalLogs(logs)
			if err != nil {
				return err
			}
			return s.post(ctx, logsPath, body)
		},
	}
}

func (s Sender) post(ctx context.Context, path string, body []byte) error {
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, _ = zipper.Write(body) // Writing to memory cannot fail.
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
	_, _ = io.CopyN(io.Discard, response.Body, maxDrained)
	return s.judge(path, response)
}

// judge returns nil if a response means that the data was taken. Its error is permanent only if the data itself is at fault.
func (s Sender) judge(path string, response *http.Response) error {
	code := response.StatusCode
	succeeded := code < http.StatusMultipleChoices
	failure := fmt.Errorf("%s answered %s", s.Endpoint.Host, response.Status)
	switch {
	case succeeded && strings.HasPrefix(response.Header.Get("Content-Type"), "text/html"):
		return fmt.Errorf("%s answered with a web page, so it is no collector", s.Endpoint.Host)
	case succeeded:
		return nil
	case code == http.StatusNotFound && path == logsPath:
		return nil // The backend takes only traces, and its spans must not wait behind log records.
	case code == http.StatusBadRequest || code == http.StatusRequestEntityTooLarge:
		return consumererror.NewPermanent(failure)
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return fmt.Errorf("%w; it needs a valid token", failure)
	}
	return failure
}
