package rows

import (
	"strconv"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// appendMember adds to a JSON object that is still open. Lists and maps become JSON text, as Grafana shows them.
func appendMember(object []byte, key string, value pcommon.Value) []byte {
	if object[len(object)-1] != '{' {
		object = append(object, ',')
	}
	object = gjson.AppendJSONString(object, key)
	object = append(object, ':')
	switch value.Type() {
	case pcommon.ValueTypeInt:
		return strconv.AppendInt(object, value.Int(), 10)
	case pcommon.ValueTypeBool:
		return strconv.AppendBool(object, value.Bool())
	default:
		return gjson.AppendJSONString(object, value.AsString())
	}
}

func appendMap(out []byte, attributes pcommon.Map) []byte {
	out = append(out, '{')
	for key, value := range attributes.All() {
		out = appendMember(out, key, value)
	}
	return append(out, '}')
}

// encodeList returns a JSON array, or nothing for an empty one.
func encodeList(length int, appendItem func(out []byte, i int) []byte) string {
	if length == 0 {
		return ""
	}
	out := []byte{'['}
	for i := range length {
		if i > 0 {
			out = append(out, ',')
		}
		out = appendItem(out, i)
	}
	return string(append(out, ']'))
}

func encodeEvents(events ptrace.SpanEventSlice) string {
	return encodeList(events.Len(), func(out []byte, i int) []byte {
		event := events.At(i)
		out = strconv.AppendUint(append(out, `{"time":`...), uint64(Clamp(event.Timestamp())), 10)
		out = gjson.AppendJSONString(append(out, `,"name":`...), event.Name())
		out = appendMap(append(out, `,"attributes":`...), event.Attributes())
		return append(out, '}')
	})
}

func encodeLinks(links ptrace.SpanLinkSlice) string {
	return encodeList(links.Len(), func(out []byte, i int) []byte {
		link := links.At(i)
		out = gjson.AppendJSONString(append(out, `{"trace_id":`...), link.TraceID().String())
		out = gjson.AppendJSONString(append(out, `,"span_id":`...), link.SpanID().String())
		out = gjson.AppendJSONString(append(out, `,"trace_state":`...), link.TraceState().AsRaw())
		out = appendMap(append(out, `,"attributes":`...), link.Attributes())
		return append(out, '}')
	})
}
