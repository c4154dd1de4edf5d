// Package jsonrpc reads the JSON-RPC messages that MCP peers exchange, as a bystander:
// whole, cut in the middle by a logger, or streaming past and too large to hold.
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

// ReadID returns the id that a JSON value stands for, if it can be one.
func ReadID(value gjson.Result) (ID, bool) {
	return ID{Text: value.String(), Quoted: value.Type == gjson.String}, value.Type == gjson.String || value.Type == gjson.Number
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
	versioned, answered bool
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
			f.answered, f.Result = true, value.Raw
			f.IsError = strings.Contains(value.Raw, `"isError"`) && value.Get("isError").Type == gjson.True
		case "error":
			if value.Type != gjson.Null {
				f.answered, f.Failed = true, true
				f.Code, f.Reason = value.Get("code").String(), value.Get("message").String()
			}
		}
		return true
	})
}

func (f *fields) message() Message {
	switch {
	case !f.versioned: // a server's stray log line can have a method and an id too
	case f.Method != "" && f.HasID:
		f.Kind = Request
	case f.Method != "":
		f.Kind = Notification
	case f.answered:
		f.Kind = Response
	}
	return f.Message
}
