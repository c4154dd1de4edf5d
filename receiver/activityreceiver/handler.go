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

	"github.com/toolspan/toolspan/internal/deliver"
	"github.com/toolspan/toolspan/internal/source/emit"
	"github.com/toolspan/toolspan/receiver/activityreceiver/internal/entries"
)

// tokenPath begins the address of a publisher that can be given nothing else: https://HOST:8030/t/TOKEN.
const tokenPath = "/t/"

// entrance comes before authentication.
func entrance(guarded http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if rest, found := strings.CutPrefix(r.URL.Path, tokenPath); found {
			token, path, _ := strings.Cut(rest, "/")
			r.Header.Set("Authorization", "Bearer "+token)
			r.URL.Path, r.URL.RawPath, r.RequestURI = "/"+path, "", "/"+path
		}
		switch {
		case r.Method == http.MethodGet && (r.URL.Path == "/health" || r.URL.Path == "/healthz"):
			reply(w, http.StatusOK, map[string]any{"status": "ok"})
		case r.Header.Get("Origin") != "": // browsers send it with every POST, and no page here posts
			refuse(w, http.StatusForbidden, errors.New("a web page cannot post here"))
		default:
			guarded.ServeHTTP(w, r)
		}
	})
}

func newHandler(sink deliver.Sink) http.Handler {
	mux := http.NewServeMux()
	handle := func(pattern string, read func([]byte) (*emit.Batch, error), success func(count int) map[string]any) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			body, err := io.ReadAll(r.Body)
			if limit := new(http.MaxBytesError); errors.As(err, &limit) {
				refuse(w, http.StatusRequestEntityTooLarge, fmt.Errorf("the request is larger than %d bytes", limit.Limit))
				return
			}
			batch, invalid := read(bytes.TrimPrefix(body, []byte("\uFEFF")))
			if err = errors.Join(err, invalid); err != nil {
				refuse(w, http.StatusBadRequest, err)
				return
			}
			count := batch.Len()
			traces, logs := batch.Take()
			switch err := sink.Consume(r.Context(), traces, logs); {
			case err == nil:
				reply(w, http.StatusOK, success(count))
			case consumererror.IsPermanent(err):
				refuse(w, http.StatusBadRequest, err)
			default:
				w.Header().Set("Retry-After", "5")
				refuse(w, http.StatusServiceUnavailable, err)
			}
		})
	}
	handle("POST /events", entries.Event, func(int) map[string]any { return map[string]any{"status": "ok"} })
	handle("POST /logs/upload", entries.Upload, func(count int) map[string]any { return map[string]any{"status": "success", "uploaded_count": count} })
	return mux
}

func refuse(w http.ResponseWriter, status int, err error) {
	reply(w, status, map[string]any{"status": "error", "detail": err.Error()})
}

func reply(w http.ResponseWriter, status int, body map[string]any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}
