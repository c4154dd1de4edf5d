package schema

import (
	"context"
	"embed"
	"fmt"
	"strings"
	"text/template"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/literal"
	"github.com/toolspan/toolspan/internal/storage/rollup"
	"github.com/toolspan/toolspan/internal/storage/rows"
)

// Each file in views/ is the query of the view of its name. All are replaced after the migrations, so a view is changed in place.
//
//go:embed views/*
var viewFiles embed.FS

// viewNames are in an order in which each view reads only those before it.
var viewNames = []string{
	"calls", "_hours", "call_stats", "caller_stats", "prices", "model_calls", "agent_runs", "sessions",
	"definitions", "definition_changes", "heartbeats", "events", "otel_traces", "otel_logs",
}

// viewsRevision rises with each change to views/, which a test holds it to.
// It tells a store that its views are outdated, and keeps an older release from putting its own back.
const viewsRevision = 10

// viewsStamp is a view that says for which schema and revision the others were made.
const viewsStamp = "_views_stamp"

func hasCurrentViews(ctx context.Context, db *connection.DB) (bool, error) {
	var version, revision int64
	err := db.Plain().QueryRow(ctx, "SELECT version, revision FROM "+viewsStamp).Scan(&version, &revision)
	if connection.HasCode(err, connection.CodeUnknownTable) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return version == latestVersion && revision >= viewsRevision, nil
}

// replaceViews replaces each view of one server in one step, so that readers always find it.
// The stamp comes last, so an interrupted replacement is done again.
func replaceViews(ctx context.Context, db *connection.DB) error {
	statements, err := viewStatements()
	if err != nil {
		return err
	}
	stamp := fmt.Sprintf("CREATE OR REPLACE VIEW %s AS SELECT toInt64(%d) AS version, toInt64(%d) AS revision",
		viewsStamp, latestVersion, viewsRevision)
	for _, statement := range append(statements, stamp) {
		if err := db.Plain().Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

func viewStatements() ([]string, error) {
	parsed, err := template.New("").Funcs(template.FuncMap{
		"bucket":   rollup.Bucket,
		"middle":   rollup.BucketMiddle,
		"resource": func() string { return rows.MendedResource },
		"failures": func() string { return literal.Strings(mcpspan.Failures) },
	}).ParseFS(viewFiles, "views/*")
	if err != nil {
		return nil, err
	}
	statements := make([]string, len(viewNames))
	for i, name := range viewNames {
		var query strings.Builder
		if err := parsed.ExecuteTemplate(&query, name+".sql", nil); err != nil {
			return nil, err
		}
		statements[i] = "CREATE OR REPLACE VIEW " + name + " AS " + query.String()
	}
	return statements, nil
}
