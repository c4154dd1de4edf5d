// Package entries takes the JSON bodies that the activity receiver is sent, and gives a batch of events or calls.
// Its errors are for the sender, and name the field that is wrong. It redacts nothing: the processor does.
package entries

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/gjson"
)

const (
	maxFields = 256
	// maxMillis is the longest duration, about three years.
	maxMillis = 1e11
	// endOfTime is the first Unix second that is refused. It is in 2106, and so catches a time given in milliseconds.
	endOfTime = 1 << 32
)

// timeLayouts are the forms of a time as text. One that has no zone is UTC.
var timeLayouts = []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02 15:04:05Z07:00", time.DateTime, "2006-01-02T15:04:05Z0700"}

// fields reads one JSON object. It remembers the first problem in err, so that a caller can read every field and check once.
type fields struct {
	// unread holds the fields that no method has taken yet. A null counts as absent.
	unread map[string]gjson.Result
	// path is where the object is in the body, for messages. It is empty for the body itself.
	path string
	err  error
}

func parse(body []byte) (*fields, error) {
	// Unlike gjson, this check stops at a depth that would overflow the stack.
	if err := json.Unmarshal(body, new(json.RawMessage)); err != nil {
		return nil, fmt.Errorf("the body is not valid JSON: %w", err)
	}
	return newFields("", gjson.ParseBytes(body))
}

func newFields(path string, object gjson.Result) (*fields, error) {
	subject := cmp.Or(path, "the body")
	if !object.IsObject() {
		return nil, fmt.Errorf("%s must be a JSON object", subject)
	}
	unread := object.Map()
	maps.DeleteFunc(unread, func(_ string, value gjson.Result) bool { return value.Type == gjson.Null })
	if len(unread) > maxFields {
		return nil, fmt.Errorf("%s has more than %d fields", subject, maxFields)
	}
	return &fields{unread: unread, path: path}, nil
}

// fail notes a problem with a field, unless there has been one already.
func (f *fields) fail(name, problem string) {
	if f.err != nil {
		return
	}
	if f.path != "" {
		name = f.path + "." + name
	}
	f.err = fmt.Errorf("%s %s", name, problem)
}

// take marks a field as read and returns it. If it has none of the allowed types, the problem says what it must be.
func (f *fields) take(name, mustBe string, allowed ...gjson.Type) gjson.Result {
	value, found := f.unread[name]
	delete(f.unread, name)
	if found && !slices.Contains(allowed, value.Type) {
		f.fail(name, "must be "+mustBe)
	}
	return value
}

// text takes a number too, since ids are often numbers.
func (f *fields) text(name string) string {
	return f.take(name, "a string", gjson.String, gjson.Number).String()
}

func (f *fields) requiredText(name string) string {
	text := f.text(name)
	if text == "" {
		f.fail(name, "is required")
	}
	return text
}

func (f *fields) flag(name string) gjson.Result {
	return f.take(name, "true or false", gjson.True, gjson.False)
}

func (f *fields) list(name string) []gjson.Result {
	value := f.take(name, "a list", gjson.JSON)
	if value.IsObject() {
		f.fail(name, "must be a list")
	}
	return value.Array()
}

func (f *fields) millis(name string) gjson.Result {
	value := f.take(name, "a number", gjson.Number)
	if value.Num < 0 || value.Num > maxMillis {
		f.fail(name, "must be between 0 and 1e11")
	}
	return value
}

// time reads Unix seconds, to the nearest microsecond, or a time as text. An absent field gives the zero time.
func (f *fields) time(name string) time.Time {
	value := f.take(name, "a time", gjson.Number, gjson.String)
	if value.Type == gjson.Number && value.Num >= 0 && value.Num < endOfTime {
		return time.UnixMicro(int64(value.Num*1e6 + 0.5))
	}
	for _, layout := range timeLayouts {
		if at, err := time.Parse(layout, value.Str); err == nil && at.Unix() >= 0 && at.Unix() < endOfTime {
			return at
		}
	}
	if value.Exists() {
		f.fail(name, "must be Unix seconds, or a time such as 2026-02-18T08:46:22Z")
	}
	return time.Time{}
}

// plain returns a string as it is, and any other value as compact JSON.
func plain(value gjson.Result) string {
	if value.Type == gjson.String {
		return value.Str
	}
	return value.Get("@ugly").Raw
}

// canonical is the gjson path that spells a value the same whatever its spacing and the order of its keys. Ids are made from that.
const canonical = `@pretty:{"sortKeys":true,"indent":""}`
