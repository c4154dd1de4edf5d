package schema

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"text/template"

	"github.com/pressly/goose/v3"

	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/contentsql"
	"github.com/toolspan/toolspan/internal/storage/literal"
	"github.com/toolspan/toolspan/internal/storage/rollup"
)

// A migration is never edited once it is released. Each of its statements can be run twice,
// so it can be interrupted, or started by several collectors. Only the second has views, and views/ replaces them all.
//
//go:embed migrations/*.sql
var migrations embed.FS

var (
	// migrationFiles are in order, and the first is version 1.
	migrationFiles, _ = fs.Glob(migrations, "migrations/*.sql")
	latestVersion     = int64(len(migrationFiles))
)

// prepareVersionTable makes goose's table beforehand. goose takes one with no row for damage, and an interrupted first start can leave one.
var prepareVersionTable = []string{
	"CREATE TABLE IF NOT EXISTS " + VersionTable +
		" (version_id Int64, is_applied UInt8, date Date DEFAULT now(), tstamp DateTime DEFAULT now())" +
		" ENGINE = ReplacingMergeTree ORDER BY version_id",
	"INSERT INTO " + VersionTable + " (version_id, is_applied) SELECT 0, 1",
}

// restoreVersions puts back the rows before the last migration's, which a damaged part may have taken. goose refuses a table with a gap.
func restoreVersions(ctx context.Context, db *connection.DB, reached int64) error {
	if reached == 0 {
		return nil
	}
	return db.Exec(ctx, fmt.Sprintf(`INSERT INTO %[1]s (version_id, is_applied)
		SELECT toInt64(number) AS id, 1 FROM numbers(%[2]d) WHERE id NOT IN (SELECT version_id FROM %[1]s)`, VersionTable, reached+1))
}

// runMigrations runs those of the files that one server still lacks.
func runMigrations(ctx context.Context, db *connection.DB, node connection.Node, files []string) error {
	pool := db.Target().OpenSQL()
	defer pool.Close()
	if err := execAll(ctx, pool, prepareVersionTable); err != nil {
		return err
	}
	var steps []*goose.Migration
	for i, file := range files {
		up := func(ctx context.Context, pool *sql.DB) error {
			statements, err := migrationStatements(file, node)
			if err != nil {
				return err
			}
			return execAll(ctx, pool, statements)
		}
		steps = append(steps, goose.NewGoMigration(int64(i+1), &goose.GoFunc{RunDB: up}, nil))
	}
	provider, err := goose.NewProvider(goose.DialectClickHouse, pool, nil,
		goose.WithTableName(VersionTable), goose.WithDisableGlobalRegistry(true), goose.WithGoMigrations(steps...))
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}

func execAll(ctx context.Context, pool *sql.DB, statements []string) error {
	for _, statement := range statements {
		if _, err := pool.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// migrationStatements returns a migration's SQL for one node.
func migrationStatements(file string, node connection.Node) ([]string, error) {
	writer := &tableWriter{node: node}
	parsed, err := template.New(path.Base(file)).Funcs(template.FuncMap{
		"table":     writer.createTable,
		"engine":    writer.engine,
		"spread":    writer.spread,
		"addColumn": writer.addColumn,
		"extendKey": writer.extendKey,
		"local":     node.Local,
		"errorKind": contentsql.ErrorKind,
		"bucket":    rollup.Bucket,
		"middle":    rollup.BucketMiddle,
	}).ParseFS(migrations, file)
	if err != nil {
		return nil, err
	}
	var text strings.Builder
	if err := parsed.Execute(&text, nil); err != nil {
		return nil, err
	}
	isBlank := func(statement string) bool { return strings.TrimSpace(statement) == "" }
	return slices.DeleteFunc(strings.Split(text.String(), ";\n"), isBlank), nil
}

// tableWriter writes the parts of a migration that differ between a lone server, a shard and a replica.
type tableWriter struct {
	node connection.Node
	// table is the one that createTable has last begun.
	table string
}

// createTable begins the statement that makes the node's own part of a table.
func (w *tableWriter) createTable(name string) string {
	w.table = name
	return "CREATE TABLE IF NOT EXISTS " + w.node.Local(name)
}

// engine takes a family of MergeTree, such as Replacing, and its arguments.
func (w *tableWriter) engine(family string, args ...string) string {
	if w.node.Replica != "" {
		family = "Replicated" + family
		keeperPath := fmt.Sprintf("/toolspan/%s/%s/%d/%s", w.node.Cluster, w.node.Database, w.node.Shard, w.table)
		args = slices.Insert(args, 0, literal.String(keeperPath), literal.String(w.node.Replica))
	}
	return fmt.Sprintf("ENGINE = %sMergeTree(%s)", family, strings.Join(args, ", "))
}

// spread makes, on a cluster, the table that reads and writes all the nodes' parts.
func (w *tableWriter) spread(shardingKey string) string {
	if w.node.Cluster == "" {
		return ""
	}
	local := w.node.Local(w.table)
	return fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s AS %s ENGINE = Distributed(%s, %s, %s, %s)",
		w.table, local, literal.String(w.node.Cluster), literal.String(w.node.Database), local, shardingKey)
}

// addColumn adds a column, given as its name, type and options, to the node's own part of a table and to the table that spreads it.
// A DEFAULT gives the rows that are stored already their value, with no rewrite.
func (w *tableWriter) addColumn(table, definition string) string {
	const alter = "ALTER TABLE %s ADD COLUMN IF NOT EXISTS %s"
	own := fmt.Sprintf(alter, w.node.Local(table), definition)
	if w.node.Cluster == "" {
		return own
	}
	return own + ";\n" + fmt.Sprintf(alter, table, definition)
}

// extendKey adds a column, and makes key the table's sorting key. That must be the old one with the new column after it.
// ClickHouse takes no DEFAULT for the column in the same statement.
func (w *tableWriter) extendKey(table, definition, key string) string {
	extend := fmt.Sprintf("ALTER TABLE %s ADD COLUMN IF NOT EXISTS %s, MODIFY ORDER BY (%s)", w.node.Local(table), definition, key)
	return extend + ";\n" + w.addColumn(table, definition)
}
