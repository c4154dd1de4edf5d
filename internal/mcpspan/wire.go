package mcpspan

import "github.com/tidwall/gjson"

// Keys of a message's _meta.
const (
	MetaToolUseID = "claudecode/toolUseId"
	MetaProtocol  = "io.modelcontextprotocol/protocolVersion"
	MetaClient    = "io.modelcontextprotocol/clientInfo"
	MetaServer    = "io.modelcontextprotocol/serverInfo"
)

// ErrorText returns the message of a failed tool: the first text in its result, or in the result's content list.
func ErrorText(result string) string {
	content := gjson.Parse(result)
	if content.IsObject() {
		content = content.Get("content")
	}
	return content.Get(`#(type=="text").text`).Str
}
