package schema

import (
	"context"
	"fmt"
	"strings"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/embedded"
	"github.com/toolspan/toolspan/internal/storage/literal"
)

// viewerView is a public view as a viewer sees it.
type viewerView struct {
	name string
	// tail follows the name of the public view: its arguments, or a filter.
	tail string
	// replaced are the columns that hold content, each with what stands in its place.
	replaced []string
}

const rangeArguments = "from = {from:Int64}, to = {to:Int64}, step = {step:UInt32}"

// viewerAttributes are the span attributes that are known to hold no content.
var viewerAttributes = []string{
	mcpspan.Server, mcpspan.Method, mcpspan.Tool, mcpspan.Operation, mcpspan.Agent, mcpspan.Model,
	mcpspan.OutcomeKey, mcpspan.PositionKey, mcpspan.SeenBy, mcpspan.HTTPStatus,
}

var viewerViews = []viewerView{
	{name: "calls", replaced: []string{"'' AS arguments", "'' AS result"}},
	{name: "call_stats", tail: "(" + rangeArguments + ", detail = {detail:String})"},
	{name: "caller_stats", tail: "(" + rangeArguments + ")"},
	{name: "model_calls", replaced: []string{ProjectName("project") + " AS project"}},
	{name: "sessions", replaced: []string{ProjectName("project") + " AS project"}},
	{name: "events", replaced: []string{
		"if(type IN " + literal.Strings(mcpspan.MessageEvents) + ", description, '') AS description",
		"if(type = " + literal.String(mcpspan.EventDropped) + ", attributes, '{}') AS attributes",
	}},
	{name: "definitions", tail: " WHERE kind != 'resource'"},
	{name: "definition_changes", tail: " WHERE kind != 'resource'"},
	{name: "otel_traces", replaced: []string{
		"if(position(SpanName, 'resources/') > 0, SpanAttributes['mcp.method.name'], SpanName) AS SpanName",
		"mapFilter((key, value) -> startsWith(key, 'toolspan.stage_ms.') OR startsWith(key, 'gen_ai.usage.') OR key IN " +
			literal.Strings(viewerAttributes) + ", SpanAttributes) AS SpanAttributes",
		"mapFilter((key, value) -> 0, ResourceAttributes) AS ResourceAttributes",
		"mapFilter((key, value) -> 0, ScopeAttributes) AS ScopeAttributes",
		"arrayResize(Events, 0) AS Events",
		"arrayResize(Links, 0) AS Links",
	}},
	{name: "agent_runs"},
	{name: "heartbeats"},
	{name: "prices"},
}

// ProjectName is mcpspan.ProjectName in SQL.
func ProjectName(path string) string { return "extract(" + path + `, '([^/\\\\]*)[/\\\\]*$')` }

// PrepareViewer creates the viewer's database, after Migrate. A login that may read only that can see figures and no content.
func PrepareViewer(ctx context.Context, db *connection.DB) error {
	own := literal.Identifier(db.Target().Database())
	viewer := literal.Identifier(db.Target().Database() + embedded.ViewerSuffix)
	return db.OnEachNode(ctx, func(alone *connection.DB, _ connection.Node) error {
		if err := alone.Exec(ctx, "CREATE DATABASE IF NOT EXISTS "+viewer); err != nil {
			return err
		}
		for _, view := range viewerViews {
			if err := alone.Exec(ctx, view.statement(own, viewer)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (v viewerView) statement(ownDatabase, viewerDatabase string) string {
	columns := "*"
	if len(v.replaced) > 0 {
		columns += " REPLACE (" + strings.Join(v.replaced, ", ") + ")"
	}
	return fmt.Sprintf("CREATE OR REPLACE VIEW %s.%s DEFINER = CURRENT_USER SQL SECURITY DEFINER AS SELECT %s FROM (SELECT * FROM %s.%s%s)",
		viewerDatabase, v.name, columns, ownDatabase, v.name, v.tail)
}
