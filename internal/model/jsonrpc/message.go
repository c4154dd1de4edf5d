// Package jsonrpc takes the text that MCP peers exchange, and gives the JSON-RPC messages in it. It reads as a bystander,
// so the text may be whole (Parse), cut in the middle by a logger (ParseCut), or streaming past and too large to hold (Abridger).
package jsonrpc

import (
	"strings"

	"github.com/tidwall/gjson"
)

// Kind tells the three sorts of message apart.
type Kind uint8

// The zero Kind is no message.
const (
	Request Kind = iota + 1
	Notification
	Response
)

// ID is a request's id. The number 1 and the string "1" are different ids.
type ID struct {
	Text   string `json:"text"`
	Quoted bool   `json:"quoted,omitempty"`
}

// Message is what could be read of one message. Its strings share memory with the text it came from.
type Message struct {
	Kind   Kind
	ID     ID
	HasID  bool
	Method string
	// Params and Result are JSON, unless Cut.
	Params, Result string
	// Failed marks a response with an error; Code and Reason are that error's.
	Failed       bool
	Code, Reason string
	// IsError is the result's own isError.
	IsError bool
	// Size is the whole message's length in bytes, or 0 if unknown.
	Size int64
	// Cut means that part of Params or Result is missing.
	Cut bool
	// Opaque means that the source kept no Params or Result, so IsError is unknown.
	Opaque bool
}

// ReadID returns the id that a JSON value stands for. Only a string or a number can be one.
func ReadID(value gjson.Result) (id ID, ok bool) {
	quoted := value.Type == gjson.String
	return ID{Text: value.String(), Quoted: quoted}, quoted || value.Type == gjson.Number
}

// Parse returns the messages in text, which is one message or a batch. Anything else gives none.
// Text of unbounded size or depth must pass through an Abridger first.
func Parse(text string) []Message {
	if !gjson.Valid(text) {
		return nil
	}
	var messages []Message
	add := func(_, value gjson.Result) bool {
		var f fields
		f.read(value)
		if message := f.message(); message.Kind != 0 {
			message.Size = int64(len(value.Raw))
			messages = append(messages, message)
		}
		return true
	}
	if root := gjson.Parse(strings.TrimSpace(text)); root.IsArray() {
		root.ForEach(add)
	} else {
		add(root, root)
	}
	return messages
}

// fields gathers a message's members, from one piece of JSON or from two.
type fields struct {
	Message
	versioned bool // It has the member "jsonrpc".
	answered  bool // It has a result or an error.
}

func (f *fields) read(object gjson.Result) {
	if !object.IsObject() {
		return
	}
	object.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "jsonrpc":
			f.versioned = true
		case "id":
			if !f.HasID {
				f.ID, f.HasID = ReadID(value)
			}
		case "method":
			f.Method = value.Str
		case "params":
			f.Params = value.Raw
		case "result":
			f.answered = true
			f.Result = value.Raw
			// The search for the word is much cheaper than the parse, and nearly always settles it.
			f.IsError = strings.Contains(value.Raw, `"isError"`) && value.Get("isError").Type == gjson.True
		case "error":
			if value.Type != gjson.Null {
				f.answered = true
				f.Failed = true
				f.Code = value.Get("code").String()
				f.Reason = value.Get("message").String()
			}
		}
		return true
	})
}

// message returns what was gathered. Its Kind is zero if that is no JSON-RPC message.
func (f *fields) message() Message {
	switch {
	case !f.versioned: // A server's stray log line can have a method and an id too.
	case f.Method != "" && f.HasID:
		f.Kind = Request
	case f.Method != "":
		f.Kind = Notification
	case f.answered:
		f.Kind = Response
	}
	return f.Message
}
