package mcpspan

import (
	"strings"

	"github.com/tidwall/gjson"
)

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

// PlatformOf returns the operating system that a User-Agent names, as Go spells it.
func PlatformOf(userAgent string) string {
	if userAgent == "" {
		return ""
	}
	userAgent = strings.ToLower(userAgent)
	for _, sign := range [...][2]string{
		{"android", "android"}, {"iphone", "ios"}, {"ipad", "ios"}, {"windows", "windows"}, {"win32", "windows"},
		{"mac os", "darwin"}, {"macos", "darwin"}, {"darwin", "darwin"}, {"linux", "linux"},
	} {
		if strings.Contains(userAgent, sign[0]) {
			return sign[1]
		}
	}
	return ""
}
