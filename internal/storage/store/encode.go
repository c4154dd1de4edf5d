package store

import (
	"encoding/binary"
	"strconv"
	"time"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

// latest is where times are clamped. ClickHouse's Date, which names the partitions, ends in 2149.
var latest = pcommon.NewTimestampFromTime(time.Date(2149, 1, 1, 0, 0, 0, 0, time.UTC))

func clamp(t pcommon.Timestamp) pcommon.Timestamp { return min(t, latest) }

func idNumber(id pcommon.SpanID) uint64 { return binary.BigEndian.Uint64(id[:]) }

// origin is what all the records of one scope share.
type origin struct {
	service, host, resource                  string
	scopeName, scopeVersion, scopeAttributes string
}

var originColumns = []column[origin]{
	label("service", func(o *origin) *string { return &o.service }),
	label("resource", func(o *origin) *string { return &o.resource }),
	label("scope_name", func(o *origin) *string { return &o.scopeName }),
	label("scope_version", func(o *origin) *string { return &o.scopeVersion }),
	label("scope_attributes", func(o *origin) *string { return &o.scopeAttributes }),
}

func newOrigin(resource pcommon.Resource, scope pcommon.InstrumentationScope) origin {
	scratch := make([]byte, 0, 256)
	return origin{
		service: attr.Text(resource.Attributes(), mcpspan.Service), host: attr.Text(resource.Attributes(), mcpspan.Host),
		resource:  string(appendMap(scratch, resource.Attributes())),
		scopeName: scope.Name(), scopeVersion: scope.Version(), scopeAttributes: string(appendMap(scratch, scope.Attributes())),
	}
}

// appendMember adds to a JSON object that is still open. Lists and maps become JSON text, as Grafana shows them.
func appendMember(object []byte, key string, value pcommon.Value) []byte {
	if object[len(object)-1] != '{' {
		object = append(object, ',')
	}
	object = append(gjson.AppendJSONString(object, key), ':')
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
		out = append(appendItem(out, i), ',')
	}
	out[len(out)-1] = ']'
	return string(out)
}

func encodeEvents(events ptrace.SpanEventSlice) string {
	return encodeList(events.Len(), func(out []byte, i int) []byte {
		event := events.At(i)
		out = strconv.AppendUint(append(out, `{"time":`...), uint64(clamp(event.Timestamp())), 10)
		out = gjson.AppendJSONString(append(out, `,"name":`...), event.Name())
		return append(appendMap(append(out, `,"attributes":`...), event.Attributes()), '}')
	})
}

func encodeLinks(links ptrace.SpanLinkSlice) string {
	return encodeList(links.Len(), func(out []byte, i int) []byte {
		link := links.At(i)
		out = gjson.AppendJSONString(append(out, `{"trace_id":`...), link.TraceID().String())
		out = gjson.AppendJSONString(append(out, `,"span_id":`...), link.SpanID().String())
		out = gjson.AppendJSONString(append(out, `,"trace_state":`...), link.TraceState().AsRaw())
		return append(appendMap(append(out, `,"attributes":`...), link.Attributes()), '}')
	})
}
