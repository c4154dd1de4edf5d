// Package entries reads the bodies that the activity receiver is sent.
package entries

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/gjson"
)

const maxFields = 256

// fields is one JSON object. Reading a field takes it out, and the first that has the wrong type is remembered.
type fields struct {
	left map[string]gjson.Result
	path string
	err  error
}

func parse(body []byte) (*fields, error) {
	// Unlike gjson, this check stops at a depth that would overflow the stack.
	if err := json.Unmarshal(body, new(json.RawMessage)); err != nil {
		return nil, fmt.Errorf("the body is not valid JSON: %w", err)
	}
	f := newFields("", gjson.ParseBytes(body))
	return f, f.err
}

func newFields(path string, value gjson.Result) *fields {
	f := &fields{left: value.Map(), path: path}
	maps.DeleteFunc(f.left, func(_ string, v gjson.Result) bool { return v.Type == gjson.Null })
	if !value.IsObject() {
		f.err = errors.New(cmp.Or(path, "the body") + " must be a JSON object")
	} else if len(f.left) > maxFields {
		f.err = fmt.Errorf("%s has more than %d fields", cmp.Or(path, "the body"), maxFields)
	}
	return f
}

func (f *fields) fail(name, problem string) {
	if f.path != "" {
		name = f.path + "." + name
	}
	f.err = cmp.Or(f.err, errors.New(name+" "+problem))
}

func (f *fields) take(name, kind string, allowed ...gjson.Type) gjson.Result {
	value, found := f.left[name]
	if delete(f.left, name); found && !slices.Contains(allowed, value.Type) {
		f.fail(name, "must be "+kind)
	}
	return value
}

func (f *fields) text(name string) string {
	return f.take(name, "a string", gjson.String, gjson.Number).String()
}

func (f *fields) required(name string) string {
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
	if value.Num < 0 || value.Num > 1e11 {
		f.fail(name, "must be between 0 and 1e11")
	}
	return value
}

// time reads Unix seconds, or a time as text, which is UTC if it has no zone.
func (f *fields) time(name string) time.Time {
	value := f.take(name, "a time", gjson.Number, gjson.String)
	if value.Type == gjson.Number && value.Num >= 0 && value.Num < 1<<32 {
		return time.UnixMicro(int64(value.Num*1e6 + 0.5))
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02 15:04:05Z07:00", time.DateTime, "2006-01-02T15:04:05Z0700"} {
		if at, err := time.Parse(layout, value.Str); err == nil && at.Unix() >= 0 && at.Unix() < 1<<32 {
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
