package otlpclient

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/toolspan/toolspan/internal/base/terminal"
	"github.com/toolspan/toolspan/internal/process/redact"
)

const (
	// maxAnswer bounds an answer's body, also after decompression, and maxMessage what is shown of its text.
	maxAnswer  = 4 << 20
	maxMessage = 200
	// longestHold bounds a Retry-After, so that one wrong header cannot stop a laptop's sending for good.
	longestHold = 24 * time.Hour
)

// receipt is what a collector says of a request that it has taken. A message with nothing rejected is a warning.
type receipt struct {
	rejected int64
	message  string
}

// refusal is an answer whose status is no success.
type refusal struct {
	host string
	code int
	// detail follows the status, with its own punctuation.
	detail string
	// fromGateway means that what stands before the collector may have refused, and would refuse any request.
	fromGateway bool
	// until is when the collector wants the next request, or zero.
	until time.Time
}

func (r *refusal) Error() string { return r.host + " answered " + r.String() }

// String uses the standard's words for the status, since the server's own are a stranger's text.
func (r *refusal) String() string {
	return strings.TrimSpace(fmt.Sprint(r.code, " ", http.StatusText(r.code))) + r.detail
}

// answer is the response to a request that carried a token to a host.
type answer struct {
	*http.Response
	host, token string
}

func (a answer) read(kind *signal) (receipt, error) {
	if a.StatusCode < http.StatusOK { // After a switch of protocols, the body need never end.
		return receipt{}, a.refusal(nil)
	}
	body, err := io.ReadAll(io.LimitReader(a.Body, maxAnswer+1))
	if a.StatusCode >= http.StatusMultipleChoices {
		return receipt{}, a.refusal(body)
	}
	if err != nil {
		return receipt{}, fmt.Errorf("%s broke off its answer: %s", a.host, harmless(err.Error(), a.token))
	}
	if a.saysOnlyYes(body) {
		return receipt{}, nil
	}
	mediaType := a.mediaType()
	if mediaType == htmlType {
		return receipt{}, fmt.Errorf("%s answered with a web page, so it is no collector, or the network wants a sign-in", a.host)
	}
	if len(body) > maxAnswer && (mediaType == protobufType || mediaType == "application/json") {
		// Only a partial success has anything to say, and that must not be sent again.
		return receipt{rejected: math.MaxInt64, message: "its answer is too large to read, so all of them count"}, nil
	}
	taken, ok := readReceipt(kind, mediaType, body)
	if !ok {
		return receipt{}, fmt.Errorf("%s answered %d with something other than OTLP, so it is no collector", a.host, a.StatusCode)
	}
	return receipt{rejected: max(taken.rejected, 0), message: harmless(taken.message, a.token)}, nil
}

// saysOnlyYes reports whether the body of a success is what web frameworks send by default, under any label.
func (a answer) saysOnlyYes(body []byte) bool {
	text := string(bytes.TrimSpace(body))
	return text == "" || strings.EqualFold(text, "ok") || strings.EqualFold(text, http.StatusText(a.StatusCode))
}

func (a answer) mediaType() string {
	mediaType, _, _ := mime.ParseMediaType(a.Header.Get("Content-Type"))
	return mediaType
}

// readReceipt reads the body of a success. It goes by the bytes where it can, since some backends label them wrongly.
func readReceipt(kind *signal, mediaType string, body []byte) (taken receipt, ok bool) {
	text := bytes.TrimSpace(body)
	if bytes.HasPrefix(text, []byte("{")) && json.Valid(text) {
		taken, err := kind.readReceipt(text, true)
		return taken, err == nil && !reportsError(text)
	}
	// Some text is valid protobuf by chance, with no field that is known.
	taken, err := kind.readReceipt(body, false)
	return taken, err == nil && (mediaType == protobufType || taken != receipt{})
}

// reportsError reports whether a JSON object has an error in it, as some gateways send with a 200. OTLP has no such field.
func reportsError(object []byte) bool {
	var fields struct {
		Error json.RawMessage `json:"error"`
	}
	_ = json.Unmarshal(object, &fields) // It is valid.
	return !slices.Contains([]string{"", "null", "false", "0", `""`, "{}"}, string(fields.Error))
}

func (a answer) refusal(body []byte) *refusal {
	refused := &refusal{host: a.host, code: a.StatusCode}
	if message := harmless(a.statusMessage(body), a.token); message != "" {
		refused.detail = quoteMark + message
	}
	// Go's servers, and so toolspan and the Collector, say this with no label.
	wantsTLS := bytes.HasPrefix(body, []byte("Client sent an HTTP request to an HTTPS server"))
	if wantsTLS {
		refused.detail = "; its address must begin with https://"
	}
	refused.fromGateway = wantsTLS || a.mediaType() == htmlType
	if refused.isAboutToken() {
		refused.detail += "; it needs a valid token"
	}
	if to, err := a.Location(); err == nil && a.StatusCode < http.StatusBadRequest {
		refused.detail = ", a redirect to " + harmless(to.Scheme+"://"+to.Host+to.Path, a.token) + ", which is not followed"
	}
	if wait := a.retryAfter(); wait > 0 {
		refused.until = wallClock().Add(wait)
	}
	return refused
}

// statusMessage returns the text in the body of a failure: a google.rpc.Status in either encoding, or plain text.
func (a answer) statusMessage(body []byte) string {
	switch a.mediaType() {
	case protobufType:
		var failure status.Status
		_ = proto.Unmarshal(body, &failure) // What cannot be read has no message.
		return failure.GetMessage()
	case "application/json":
		var failure struct {
			Message string `json:"message"`
		}
		_ = json.Unmarshal(body, &failure)
		return failure.Message
	case "text/plain":
		return string(body)
	}
	return ""
}

// retryAfter returns the wait that the header of that name asks for, in seconds or as a date.
func (a answer) retryAfter() time.Duration {
	value := a.Header.Get("Retry-After")
	seconds, err := strconv.ParseInt(value, 10, 32)
	if err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, longestHold)
	}
	date, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	// The date is by the server's clock, which may differ from ours.
	now, err := http.ParseTime(a.Header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return min(date.Sub(now), longestHold)
}

// harmless returns a server's text as one short line with no secret. A server may quote the request, and so the token.
func harmless(text, token string) string {
	if token != "" {
		text = strings.ReplaceAll(text, token, "[REDACTED]")
	}
	return terminal.Escape(redact.Default().Capped(strings.TrimSpace(text), maxMessage))
}

func (r *refusal) isAboutToken() bool {
	return r.code == http.StatusUnauthorized || r.code == http.StatusForbidden
}

// isTemporary reports whether the same request may pass later. Those are the four statuses that OTLP lists, and those that
// are about the way to the collector or the token, which say nothing against the data.
func (r *refusal) isTemporary() bool {
	switch r.code {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
		http.StatusProxyAuthRequired, http.StatusRequestTimeout, http.StatusNetworkAuthenticationRequired:
		return true
	}
	return r.isAboutToken() || r.code < http.StatusBadRequest
}

// isAboutSize reports whether a smaller request may pass. The Collector's own receiver says that with a 400.
func (r *refusal) isAboutSize() bool {
	return r.code == http.StatusRequestEntityTooLarge || strings.Contains(r.detail, "request body too large")
}

// isAboutPath reports whether the collector has nothing at the path of the request.
func (r *refusal) isAboutPath() bool {
	return r.code == http.StatusNotFound || r.code == http.StatusMethodNotAllowed || r.code == http.StatusNotImplemented
}
