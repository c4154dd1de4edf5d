package erase

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/process/redact"
	"github.com/toolspan/toolspan/internal/process/redactotlp"
	"github.com/toolspan/toolspan/internal/storage/literal"
	"github.com/toolspan/toolspan/internal/storage/rows"
	"github.com/toolspan/toolspan/internal/storage/schema"
)

// This file removes content twice over, and the two must agree: in SQL from stored rows, and in Go from rows that are on their way.

func contentSweeps(until string) []sweep {
	before := "time < " + until
	hasPath := func(text string) string { return "match(" + text + `, '[/\\\\]')` }
	project := literal.String(mcpspan.Project)

	keyIsContent := fmt.Sprintf("(key != %s AND (key IN %s OR arrayExists(prefix -> startsWith(key, prefix), %s)))",
		literal.String(mcpspan.Prompt), literal.Strings(mcpspan.ContentKeys), literal.Strings(mcpspan.ContentPrefixes))
	inAttributes := fmt.Sprintf("(arrayExists(key -> %s, JSONExtractKeys(attributes)) OR %s)",
		keyIsContent, hasPath("JSONExtractString(attributes, "+project+")"))
	stripAttributes := fmt.Sprintf(`attributes = toJSONString(mapApply((key, value) -> (key, if(key = %s, %s, value)),
		mapFilter((key, value) -> NOT %s, JSONExtract(attributes, 'Map(String, String)'))))`,
		project, schema.ProjectName("value"), keyIsContent)

	// The name of a span about a resource can hold its URI.
	const inName = "(position(method, 'resources/') > 0 AND name != method AND NOT synthetic)"
	// The start of a message stays, since it says why a server failed.
	isMessage := fmt.Sprintf("(type IN %s OR severity_number >= %d AND type NOT IN %s)",
		literal.Strings(mcpspan.MessageEvents), plog.SeverityNumberError, literal.Strings([]string{mcpspan.EventStderr, mcpspan.EventStdout}))

	return []sweep{
		{
			table:   "spans",
			where:   before + " AND (content_size > 0 OR events != '' OR " + inName + " OR " + inAttributes + ")",
			update:  "arguments = '', result = '', content_size = 0, events = '', name = if(" + inName + ", method, name), " + stripAttributes,
			what:    "spans",
			counted: "NOT synthetic",
		},
		{
			table:  "logs",
			where:  before + " AND (body != '' AND NOT " + isMessage + " OR length(body) > 512 OR " + inAttributes + ")",
			update: "body = if(" + isMessage + ", leftUTF8(body, 128), ''), " + stripAttributes,
			what:   "events",
		},
		{
			table: "usage",
			where: before + " AND " + hasPath(usageOrigin+"[3]"),
			update: fmt.Sprintf(`origin = arrayStringConcat(arrayMap((fact, place) -> if(place = 3, %s, fact), %s, arrayEnumerate(%[2]s)), '\x1f')`,
				schema.ProjectName("fact"), usageOrigin),
		},
	}
}

var withoutContent = redactotlp.Masker{Redactor: redact.WithoutContent()}

func dropSpanContent(span *rows.Span) {
	span.Arguments = ""
	span.Result = ""
	span.ContentBytes = 0
	span.Events = ""
	if strings.Contains(span.Method, "resources/") {
		span.Name = span.Method
	}
	var kept []string
	for key, value := range gjson.Parse(span.Attributes).ForEach {
		if key.Str == mcpspan.Project {
			value.Raw = mcpspan.Encode(mcpspan.ProjectName(value.Str))
		}
		if !mcpspan.IsContent(key.Str) {
			kept = append(kept, key.Raw+":"+value.Raw)
		}
	}
	span.Attributes = "{" + strings.Join(kept, ",") + "}"
	// Definitions are kept whatever their age, since later changes are measured against them.
	if span.Original != nil && !span.HasDefinitions {
		withoutContent.Span(span.Original.Span)
	}
}

func dropRecordContent(record plog.LogRecord) { withoutContent.Record(record, new(redact.Lines)) }
