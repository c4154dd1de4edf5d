package damage

import (
	"context"
	"fmt"
	"path"
	"time"

	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/literal"
	"github.com/toolspan/toolspan/internal/storage/table"
)

// livePart is a part that is in use. Only its table is known to a login that may not read system.parts.
type livePart struct {
	localTable, name, path string
	rows, bytes            uint64
	written, first, last   time.Time
}

var liveColumns = []table.Column[livePart]{
	table.Text("table", func(p *livePart) *string { return &p.localTable }),
	table.Text("name", func(p *livePart) *string { return &p.name }),
	table.Text("path", func(p *livePart) *string { return &p.path }),
	table.Number("rows", func(p *livePart) *uint64 { return &p.rows }),
	table.Number("bytes_on_disk", func(p *livePart) *uint64 { return &p.bytes }),
	table.Time("modification_time", func(p *livePart) *time.Time { return &p.written }),
	table.Time("min_time", func(p *livePart) *time.Time { return &p.first }),
	table.Time("max_time", func(p *livePart) *time.Time { return &p.last }),
}

var tableColumns = []table.Column[livePart]{
	table.Text("name", func(p *livePart) *string { return &p.localTable }),
	table.Number("ifNull(total_bytes, 0)", func(p *livePart) *uint64 { return &p.bytes }),
}

// liveParts returns those with some names, or with no names all of them, from the newest on.
// Where the login may not list them, it returns each table with each name, or with none for the whole table.
func liveParts(ctx context.Context, server *connection.DB, names []string) ([]*livePart, error) {
	where := "database = currentDatabase() AND active"
	if len(names) > 0 {
		where += " AND name IN " + literal.Strings(names)
	}
	parts, err := table.Select(ctx, server, liveColumns, "system.parts WHERE "+where+" ORDER BY modification_time DESC")
	if !connection.HasCode(err, connection.CodeAccessDenied) {
		return parts, err
	}
	tables, err := table.Select(ctx, server, tableColumns,
		"system.tables WHERE database = currentDatabase() AND engine LIKE '%MergeTree' ORDER BY total_bytes")
	if len(names) == 0 {
		return tables, err
	}
	for _, whole := range tables {
		for _, name := range names {
			parts = append(parts, &livePart{localTable: whole.localTable, name: name})
		}
	}
	return parts, err
}

// damagedNames compares the part's files, or the whole table's, with their checksums.
// A lack of memory or of file handles is an error, and no verdict on a part.
func (p *livePart) damagedNames(ctx context.Context, server *connection.DB) (names []string, err error) {
	check := "CHECK TABLE " + literal.Identifier(p.localTable)
	if p.name != "" {
		check += " PART " + literal.String(p.name)
	}
	result, err := server.Rows(ctx, check+" SETTINGS check_query_single_value_result = 0")
	if connection.HasCode(err, connection.CodeNoSuchPart) {
		return nil, nil // it has been merged meanwhile
	}
	if err != nil {
		return nil, err
	}
	defer result.Close()
	for result.Next() {
		var name, reason string
		var passed uint8
		if err := result.Scan(&name, &passed, &reason); err != nil {
			return nil, err
		}
		if passed == 0 {
			names = append(names, name)
		}
	}
	if err := result.Err(); !connection.HasCode(err, connection.CodeNoSuchPart) {
		return names, err
	}
	return nil, nil
}

// setAside detaches a damaged part, and reports whether that was allowed. It notes it first, so that no kill can keep it from being told.
func (p *livePart) setAside(ctx context.Context, server *connection.DB, name string) (bool, error) {
	part := &Part{Table: storeName(p.localTable), Name: name, Written: p.written, Rows: p.rows, Counted: p.path != ""}
	part.boundTimes(p.first, p.last)
	part.Place = path.Join(path.Dir(path.Clean(p.path)), "detached", name)
	if err := note(ctx, server, found, part); err != nil {
		return false, err
	}
	detach := fmt.Sprintf("ALTER TABLE %s.%s DETACH PART %s",
		literal.Identifier(server.Target().Database()), literal.Identifier(p.localTable), literal.String(name))
	err := server.Exec(ctx, detach)
	if err == nil || connection.HasCode(err, connection.CodeNoSuchPart) {
		// Another process may have settled the first note before the part was gone.
		return true, note(ctx, server, found, part)
	}
	part.Place = fmt.Sprintf("%s failed with %v", detach, err)
	return false, note(ctx, server, Stuck, part)
}

// withdrawSound ends the report of each part that could not be set aside and is whole again, as after its folder was moved and put back.
func withdrawSound(ctx context.Context, server *connection.DB) error {
	parts, err := readLedger(ctx, server)
	if err != nil {
		return err
	}
	for _, part := range parts {
		if part.State != Stuck {
			continue
		}
		sound, err := isInUseAndSound(ctx, server, part)
		if err != nil {
			return err
		}
		if !sound {
			continue
		}
		if err := note(ctx, server, acknowledged, part); err != nil {
			return err
		}
	}
	return nil
}

func isInUseAndSound(ctx context.Context, server *connection.DB, part *Part) (bool, error) {
	ctx = context.WithValue(ctx, checkingKey{}, true)
	namesakes, err := liveParts(ctx, server, []string{part.Name})
	if err != nil {
		return false, err
	}
	for _, live := range namesakes {
		// With no path, it is not known to be there.
		if live.path != "" && storeName(live.localTable) == part.Table {
			damaged, err := live.damagedNames(ctx, server)
			return err == nil && len(damaged) == 0, err
		}
	}
	return false, nil
}
