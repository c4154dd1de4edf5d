package activityreceiver

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"go.opentelemetry.io/collector/consumer/consumererror"

	"github.com/toolspan/toolspan/internal/collector/health"
	"github.com/toolspan/toolspan/internal/deliver"
	"github.com/toolspan/toolspan/internal/source/emit"
	"github.com/toolspan/toolspan/receiver/activityreceiver/internal/entries"
)

const (
	// tokenPath is for a publisher that takes only an address, which can then hold its token: https://HOST:8030/t/TOKEN.
	tokenPath = "/t/"

	byteOrderMark     = "\uFEFF"
	retryAfterSeconds = "5"
)

// beforeAuth moves a token from the path to its header, answers health checks, and refuses web pages.
func beforeAuth(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if rest, found := strings.CutPrefix(r.URL.Path, tokenPath); found {
			token, path, _ := strings.Cut(rest, "/")
			r.Header.Set("Authorization", "Bearer "+token)
			r.URL.Path = "/" + path
			r.URL.RawPath = ""
			r.RequestURI = r.URL.Path
		}
		switch {
		case r.Method == http.MethodGet && (r.URL.Path == "/health" || r.URL.Path == "/healthz"):
			reply(w, http.StatusOK, map[string]any{"status": "ok"})
		case r.Header.Get("Origin") != "":
			// Browsers send Origin with every POST. http.CrossOriginProtection would admit a page that seems to be of this origin,
			// as one does after DNS rebinding, and this listener serves no page of its own.
			replyError(w, http.StatusForbidden, errors.New("a web page cannot post here"))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func newHandler(sink deliver.Sink, reporter *health.Reporter) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /events", route{
		sink:    sink,
		health:  reporter,
		parse:   entries.Event,
		success: func(int) map[string]any { return map[string]any{"status": "ok"} },
	})
	mux.Handle("POST /logs/upload", route{
		sink:    sink,
		health:  reporter,
		parse:   entries.Upload,
		success: func(count int) map[string]any { return map[string]any{"status": "success", "uploaded_count": count} },
	})
	return mux
}

// route takes one kind of request, and passes its records on.
type route struct {
	sink   deliver.Sink
	health *health.Reporter
	parse  func(body []byte) (*emit.Batch, error)
	// success returns the reply to a request that held count records.
	success func(count int) map[string]any
}

func (rt route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, readErr := io.ReadAll(r.Body)
	if limit, tooLarge := errors.AsType[*http.MaxBytesError](readErr); tooLarge {
		rt.refuse(w, http.StatusRequestEntityTooLarge, fmt.Errorf("the request is larger than %d bytes", limit.Limit))
		return
	}
	// A body that was cut short is parsed too, so that the reply says what is wrong with it.
	batch, parseErr := rt.parse(bytes.TrimPrefix(body, []byte(byteOrderMark)))
	if err := errors.Join(readErr, parseErr); err != nil {
		rt.refuse(w, http.StatusBadRequest, err)
		return
	}
	count := batch.Len()
	traces, logs := batch.Take()
	err := rt.sink.Consume(r.Context(), traces, logs)
	switch {
	case err == nil:
		reply(w, http.StatusOK, rt.success(count))
	case consumererror.IsPermanent(err):
		rt.refuse(w, http.StatusBadRequest, err)
	default:
		w.Header().Set("Retry-After", retryAfterSeconds)
		replyError(w, http.StatusServiceUnavailable, err)
	}
}

// refuse turns away a request that would fail again, and counts it.
func (rt route) refuse(w http.ResponseWriter, status int, err error) {
	rt.health.RefuseRequest(health.Malformed)
	replyError(w, status, err)
}

func replyError(w http.ResponseWriter, status int, err error) {
	reply(w, status, map[string]any{"status": "error", "detail": err.Error()})
}

func reply(w http.ResponseWriter, status int, body map[string]any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}
