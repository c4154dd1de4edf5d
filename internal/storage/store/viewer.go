package store

import (
	"context"
	"fmt"
)

// viewerSuffix names the database that has the same views as the store's, with their content left out.
const viewerSuffix = "_viewer"

const stats = "(from = {from:Int64}, to = {to:Int64}, step = {step:UInt32}"

// viewerViews give each view's source and what replaces its content.
var viewerViews = []struct{ name, source, replace string }{
	{name: "calls", replace: "'' AS arguments, '' AS result"},
	{name: "call_stats", source: stats + ", detail = {detail:String})"},
	{name: "caller_stats", source: stats + ")"},
	{name: "model_calls", replace: projectName("project") + " AS project"},
	{name: "sessions", replace: projectName("project") + " AS project"},
	{name: "events", replace: "if(type IN ('server.exit', 'server.error', 'recorder.dropped'), description, '') AS description, " +
		"if(type = 'recorder.dropped', attributes, '{}') AS attributes"},
	{name: "definitions", source: " WHERE kind != 'resource'"},
	{name: "definition_changes", source: " WHERE kind != 'resource'"},
	{name: "otel_traces", replace: "if(position(SpanName, 'resources/') > 0, SpanAttributes['mcp.method.name'], SpanName) AS SpanName, " +
		"mapFilter((key, value) -> startsWith(key, 'toolspan.stage_ms.') OR startsWith(key, 'gen_ai.usage.') OR key IN ('mcp.server.name', 'mcp.method.name', " +
		"'gen_ai.tool.name', 'gen_ai.operation.name', 'gen_ai.agent.name', 'gen_ai.response.model', 'toolspan.outcome', 'toolspan.position', 'toolspan.seen_by', " +
		"'http.response.status_code'), SpanAttributes) AS SpanAttributes, mapFilter((key, value) -> 0, ResourceAttributes) AS ResourceAttributes, " +
		"mapFilter((key, value) -> 0, ScopeAttributes) AS ScopeAttributes, arrayResize(Events, 0) AS Events, arrayResize(Links, 0) AS Links"},
	{name: "agent_runs"}, {name: "heartbeats"}, {name: "prices"},
}

// PrepareViewer creates the viewer's database. A login that may read only that can see figures and no content.
func (s *Store) PrepareViewer(ctx context.Context) error {
	if err := s.Migrate(ctx); err != nil {
		return err
	}
	own, viewer := identifier(s.target.options.Auth.Database), identifier(s.target.options.Auth.Database+viewerSuffix)
	return s.onEachNode(ctx, func(node *Store, _ func(string) string) error {
		err := node.exec(ctx, "CREATE DATABASE IF NOT EXISTS "+viewer)
		for i := 0; err == nil && i < len(viewerViews); i++ {
			view, replace := viewerViews[i], ""
			if view.replace != "" {
				replace = " REPLACE (" + view.replace + ")"
			}
			err = node.exec(ctx, fmt.Sprintf("CREATE OR REPLACE VIEW %s.%s DEFINER = CURRENT_USER SQL SECURITY DEFINER AS SELECT *%s FROM (SELECT * FROM %s.%[2]s%[5]s)",
				viewer, view.name, replace, own, view.source))
		}
		return err
	})
}
