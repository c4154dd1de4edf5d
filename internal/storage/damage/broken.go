package damage

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/literal"
	"github.com/toolspan/toolspan/internal/storage/table"
)

var brokenColumns = []table.Column[Part]{
	table.Text("table", func(p *Part) *string { return &p.Table }),
	table.Text("name", func(p *Part) *string { return &p.Name }),
	table.Time("modification_time", func(p *Part) *time.Time { return &p.Written }),
	table.Text("path", func(p *Part) *string { return &p.Place }),
}

// noteBroken notes the parts that a server has set aside by itself. A login that may not see them finds none.
func noteBroken(ctx context.Context, server *connection.DB, node connection.Node) error {
	// The sources of a broken part have other reasons.
	broken, err := table.Select(ctx, server, brokenColumns,
		"system.detached_parts WHERE database = currentDatabase() AND reason IN ('broken', 'broken-on-start', 'broken-from-backup')")
	if connection.HasCode(err, connection.CodeAccessDenied) {
		return nil
	}
	if err != nil || len(broken) == 0 {
		return err
	}
	known, err := readLedger(ctx, server)
	if err != nil {
		return err
	}
	var unknown []*Part
	for _, part := range broken {
		part.Table = storeName(part.Table)
		isSame := func(p *Part) bool {
			return p.Table == part.Table && p.Name == part.Name && p.Written.Equal(part.Written)
		}
		if !slices.ContainsFunc(known, isSame) {
			part.Replicated = node.Replica != ""
			part.describeFromFiles(ctx, server, node)
			unknown = append(unknown, part)
		}
	}
	return note(ctx, server, found, unknown...)
}

// storeName returns the name of the table that a node's own table is a part of.
func storeName(localTable string) string { return strings.TrimSuffix(localTable, "_local") }

// describeFromFiles learns what it can from the part's small files. Only the embedded engine lets them be read, and they may be damaged too.
func (p *Part) describeFromFiles(ctx context.Context, server *connection.DB, node connection.Node) {
	// A failure to read one names the part, and mending that would lead here again.
	ctx = context.WithValue(ctx, checkingKey{}, true)
	file := func(name, format, columns string) string {
		return fmt.Sprintf("SELECT * FROM file(%s, '%s', %s)", literal.String(p.Place+"/"+name), format, literal.String(columns))
	}
	var first, last time.Time
	_ = server.Scan(ctx, file("minmax_time.idx", "RowBinary", "first DateTime64(9), last DateTime64(9)"), &first, &last)
	p.boundTimes(first, last)

	if err := server.Scan(ctx, file("count.txt", "TSV", "rows UInt64"), &p.Rows); err != nil {
		return
	}
	p.Counted = true
	// If the part was merged just before a power cut, ClickHouse goes back to those that it was made from.
	var kept uint64
	_ = server.Scan(ctx, fmt.Sprintf(`WITH splitByChar('_', %s) AS own SELECT sum(rows) FROM system.parts
		WHERE database = currentDatabase() AND table = %s AND active AND modification_time <= %s AND partition_id = own[1]
			AND min_block_number >= toInt64(own[2]) AND max_block_number <= toInt64(own[3]) AND name != %[1]s`,
		literal.String(partName.FindString(p.Name)), literal.String(node.Local(p.Table)), literal.Time(p.Written)), &kept)
	p.Rows -= min(kept, p.Rows)
}
