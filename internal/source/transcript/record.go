package transcript

import (
	"bytes"
	"strconv"
	"time"

	"github.com/go-faster/jx"
)

// line is what is used of a transcript's record. Its byte slices are valid as long as the record's own bytes.
type line struct {
	kind, subtype, uuid, parent    string
	session, agent, cwd, version   string
	request, prompt, denial        string
	at                             time.Time
	sidechain, copied, meta, fault bool
	// text is that of a message or of a queued operation that has no blocks.
	text    string
	message message
	outcome struct{ status, agent, run string }
}

type message struct {
	id, model, stop string
	usage           usage
	advisors        []usage
	blocks          []block
}

type block struct {
	kind, id, name, text string
	input, content       jx.Raw
	failed               bool
}

type usage struct {
	Model                             string `json:",omitempty"`
	Input, Output, Write, Long, Short int64  `json:",omitempty"`
	Read, Searches                    int64  `json:",omitempty"`
	Speed, Geography                  string `json:",omitempty"`
	kind                              string
}

// decode reads a record in one pass. A member of an unexpected type is passed over, as an unknown one is.
func (l *line) decode(d *jx.Decoder, raw []byte) bool {
	*l = line{message: message{blocks: l.message.blocks[:0]}}
	d.ResetBytes(raw)
	return d.Next() == jx.Object && object(d, l.member) == nil && d.Next() == jx.Invalid
}

func (l *line) member(d *jx.Decoder, key []byte) error {
	switch string(key) {
	case "type":
		return text(d, &l.kind)
	case "subtype":
		return text(d, &l.subtype)
	case "uuid":
		return text(d, &l.uuid)
	case "parentUuid":
		return text(d, &l.parent)
	case "sessionId":
		return text(d, &l.session)
	case "agentId":
		return text(d, &l.agent)
	case "cwd":
		return text(d, &l.cwd)
	case "version":
		return text(d, &l.version)
	case "requestId":
		return text(d, &l.request)
	case "promptId":
		return text(d, &l.prompt)
	case "toolDenialKind":
		return text(d, &l.denial)
	case "content":
		return text(d, &l.text)
	case "timestamp":
		var stamp string
		err := text(d, &stamp)
		l.at, _ = time.Parse(time.RFC3339, stamp)
		return err
	case "isSidechain":
		return flag(d, &l.sidechain)
	case "isMeta", "isCompactSummary":
		return flag(d, &l.meta)
	case "isApiErrorMessage":
		return flag(d, &l.fault)
	case "forkedFrom":
		l.copied = d.Next() == jx.Object
	case "message":
		return object(d, l.messageMember)
	case "toolUseResult":
		return object(d, l.outcomeMember)
	}
	return d.Skip()
}

func (l *line) outcomeMember(d *jx.Decoder, key []byte) error {
	switch string(key) {
	case "status":
		return text(d, &l.outcome.status)
	case "agentId":
		return text(d, &l.outcome.agent)
	case "runId":
		return text(d, &l.outcome.run)
	}
	return d.Skip()
}

func (l *line) messageMember(d *jx.Decoder, key []byte) error {
	switch m := &l.message; string(key) {
	case "id":
		return text(d, &m.id)
	case "model":
		return text(d, &m.model)
	case "stop_reason":
		return text(d, &m.stop)
	case "usage":
		return m.usage.decode(d, &m.advisors)
	case "content":
		if d.Next() != jx.Array {
			return text(d, &l.text)
		}
		return d.Arr(func(d *jx.Decoder) error {
			m.blocks = append(m.blocks, block{})
			return object(d, m.blocks[len(m.blocks)-1].member)
		})
	}
	return d.Skip()
}

func (b *block) member(d *jx.Decoder, key []byte) (err error) {
	switch string(key) {
	case "type":
		return text(d, &b.kind)
	case "id", "tool_use_id":
		return text(d, &b.id)
	case "name":
		return text(d, &b.name)
	case "text":
		return text(d, &b.text)
	case "is_error":
		return flag(d, &b.failed)
	case "input":
		b.input, err = d.Raw()
		return err
	case "content":
		if d.Next() == jx.String {
			return text(d, &b.text)
		}
		b.content, err = d.Raw()
		return err
	}
	return d.Skip()
}

func (u *usage) decode(d *jx.Decoder, advisors *[]usage) error {
	var member func(d *jx.Decoder, key []byte) error
	member = func(d *jx.Decoder, key []byte) error {
		switch string(key) {
		case "type":
			return text(d, &u.kind)
		case "model":
			return text(d, &u.Model)
		case "speed":
			return text(d, &u.Speed)
		case "inference_geo":
			return text(d, &u.Geography)
		case "input_tokens":
			return count(d, &u.Input)
		case "output_tokens":
			return count(d, &u.Output)
		case "cache_creation_input_tokens":
			return count(d, &u.Write)
		case "cache_read_input_tokens":
			return count(d, &u.Read)
		case "ephemeral_1h_input_tokens":
			return count(d, &u.Long)
		case "ephemeral_5m_input_tokens":
			return count(d, &u.Short)
		case "web_search_requests":
			return count(d, &u.Searches)
		case "cache_creation", "server_tool_use":
			return object(d, member)
		case "iterations":
			if advisors == nil || d.Next() != jx.Array {
				break
			}
			// Only an advisor's tokens are missing from the totals.
			return d.Arr(func(d *jx.Decoder) error {
				var step usage
				err := step.decode(d, nil)
				if step.kind == "advisor_message" {
					*advisors = append(*advisors, step)
				}
				return err
			})
		}
		return d.Skip()
	}
	err := object(d, member)
	// Some releases wrote 0 beside a breakdown that was not.
	u.Write = max(u.Write, u.Long+u.Short)
	return err
}

func object(d *jx.Decoder, member func(*jx.Decoder, []byte) error) error {
	if d.Next() != jx.Object {
		return d.Skip()
	}
	return d.ObjBytes(member)
}

func text(d *jx.Decoder, into *string) (err error) {
	if d.Next() != jx.String {
		return d.Skip()
	}
	*into, err = d.Str()
	return err
}

func flag(d *jx.Decoder, into *bool) error {
	if d.Next() != jx.Bool {
		return d.Skip()
	}
	set, err := d.Bool()
	*into = *into || set
	return err
}

// count takes a number in quotes too, since a count that is passed over would make the cost wrong.
func count(d *jx.Decoder, into *int64) error {
	raw, err := d.Raw()
	if n, notNumber := strconv.ParseFloat(string(bytes.Trim(raw, "\" \t")), 64); notNumber == nil && n > 0 {
		*into = int64(min(n, 1<<50))
	}
	return err
}
