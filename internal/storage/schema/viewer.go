package schema

import (
	"context"
	"fmt"
	"strings"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/process/content"
	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/contentsql"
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

// withoutResource gives the columns of a definition or a change, in which a resource keeps only the hash of its URI.
func withoutResource(quoting ...string) []string {
	isResource := "kind = " + literal.String(mcpspan.ResourceKind)
	replaced := []string{fmt.Sprintf("if(%s, %s, name) AS name", isResource, contentsql.HashURI("name"))}
	for _, column := range quoting {
		replaced = append(replaced, fmt.Sprintf("if(%s, '', %s) AS %[2]s", isResource, column))
	}
	return replaced
}

func spanAttribute(key string) string { return "SpanAttributes[" + literal.String(key) + "]" }

func viewerViews() []viewerView {
	project := contentsql.ProjectName("project") + " AS project"
	return []viewerView{
		{name: "calls", replaced: []string{
			"'' AS arguments", "'' AS result", "'' AS error_message", contentsql.Shaped(content.Code, "error_code") + " AS error_code",
		}},
		{name: "call_stats", tail: "(" + rangeArguments + ", detail = {detail:String})"},
		{name: "caller_stats", tail: "(" + rangeArguments + ")"},
		{name: "model_calls", replaced: []string{project}},
		{name: "sessions", replaced: []string{project}},
		{name: "events", tail: " WHERE NOT " + contentsql.IsStream("type"), replaced: []string{
			contentsql.EventType("type", "seen_by") + " AS type",
			contentsql.Body("description", "type") + " AS description",
			contentsql.Shaped(content.Severity, "severity") + " AS severity",
			contentsql.Object("attributes") + " AS attributes",
		}},
		{name: "definitions", replaced: withoutResource("definition", "warnings")},
		{name: "definition_changes", replaced: withoutResource("diff", "reasons")},
		{name: "otel_traces", replaced: []string{
			contentsql.SpanName("SpanName", spanAttribute) + " AS SpanName",
			"'' AS TraceState",
			"'' AS StatusMessage",
			contentsql.Shaped(content.ScopeName, "ScopeName") + " AS ScopeName",
			contentsql.Shaped(content.ScopeVersion, "ScopeVersion") + " AS ScopeVersion",
			contentsql.Map("SpanAttributes") + " AS SpanAttributes",
			contentsql.Map("ResourceAttributes") + " AS ResourceAttributes",
			contentsql.Map("ScopeAttributes") + " AS ScopeAttributes",
			contentsql.Events("Events") + " AS Events",
			contentsql.Links("Links") + " AS Links",
		}},
		{name: "agent_runs"},
		{name: "heartbeats"},
		{name: "prices"},
	}
}

// PrepareViewer creates the viewer's database, after Migrate. A login that may read only that can see figures and no content.
func PrepareViewer(ctx context.Context, db *connection.DB) error {
	own := literal.Identifier(db.Target().Database())
	viewer := literal.Identifier(db.Target().Database() + embedded.ViewerSuffix)
	return db.OnEachNode(ctx, func(alone *connection.DB, _ connection.Node) error {
		if err := alone.Exec(ctx, "CREATE DATABASE IF NOT EXISTS "+viewer); err != nil {
			return err
		}
		for _, view := range viewerViews() {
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
