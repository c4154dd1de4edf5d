package observe

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

// A middleware does not see the wire, and encoding a large result again would cost more than all else that it does.
// So the size of a request is that of its arguments, as JSON. The size of a result that carries content is that of its payload:
// its texts, its binary data as base64, its links' URIs, and its structured content as JSON. Any other result counts as JSON.
// That holds for either library, on either side, and with content on or off.

const resourcesRead = "resources/read"

// carriesContent reports whether the size of a method's result is that of its payload.
func carriesContent(method string) bool {
	return method == mcpspan.ToolsCall || method == mcpspan.PromptsGet || method == resourcesRead
}

// asJSON returns a value as JSON, or nothing for null and for what cannot be encoded, which cannot be sent either.
func asJSON(value any) json.RawMessage {
	raw, encoded := value.(json.RawMessage)
	if !encoded && value != nil {
		raw, _ = json.Marshal(value)
	}
	if string(raw) == "null" {
		return nil
	}
	return raw
}

// ArgumentsSize returns the size of a request, given its params as JSON.
func ArgumentsSize(params []byte) int64 { return rawSize(gjson.GetBytes(params, "arguments")) }

// ResultSize returns the size of a result that is JSON.
func ResultSize(method, result string) int64 {
	if !carriesContent(method) {
		return int64(len(result))
	}
	var size int64
	for key, value := range gjson.Parse(result).ForEach {
		switch key.Str {
		case "structuredContent":
			size += rawSize(value)
		case "content", "contents", "messages":
			for _, block := range value.ForEach {
				size += blockSize(block)
			}
		}
	}
	return size
}

// blockSize returns the payload of a content block, of a resource's contents, or of a prompt's message.
func blockSize(block gjson.Result) (size int64) {
	var uri string
	var isLink bool
	for key, value := range block.ForEach {
		switch key.Str {
		case "text", "data", "blob":
			size += int64(len(value.Str))
		case "resource", "content":
			size += blockSize(value)
		case "uri":
			uri = value.Str
		case "type":
			isLink = value.Str == "resource_link"
		}
	}
	if isLink {
		return int64(len(uri))
	}
	return size
}

func rawSize(value gjson.Result) int64 {
	if value.Type == gjson.Null {
		return 0
	}
	return int64(len(value.Raw))
}
