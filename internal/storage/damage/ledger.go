package damage

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/rollup"
	"github.com/toolspan/toolspan/internal/storage/table"
)

// ledger is each server's own table of its damaged parts. No migration makes it, since damage can be what keeps those from running.
const ledger = "damaged_parts"

const createLedger = "CREATE TABLE IF NOT EXISTS " + ledger + ` (
	of_table String, name String, written DateTime64(9, 'UTC'), lost UInt64, counted Bool,
	first DateTime64(9, 'UTC'), last DateTime64(9, 'UTC'), replicated Bool, place String, state String,
	noted DateTime64(9, 'UTC') DEFAULT now64(9))
	ENGINE = ReplacingMergeTree(noted) ORDER BY (of_table, name, written)`

var ledgerColumns = []table.Column[Part]{
	table.Text("of_table", func(p *Part) *string { return &p.Table }),
	table.Text("name", func(p *Part) *string { return &p.Name }),
	table.Time("written", func(p *Part) *time.Time { return &p.Written }),
	table.Number("lost", func(p *Part) *uint64 { return &p.Rows }),
	table.Flag("counted", func(p *Part) *bool { return &p.Counted }),
	table.Time("first", func(p *Part) *time.Time { return &p.From }),
	table.Time("last", func(p *Part) *time.Time { return &p.Until }),
	table.Flag("replicated", func(p *Part) *bool { return &p.Replicated }),
	table.Text("place", func(p *Part) *string { return &p.Place }),
	table.Text("state", func(p *Part) *string { return (*string)(&p.State) }),
}

func readLedger(ctx context.Context, server *connection.DB) ([]*Part, error) {
	parts, err := table.Select(ctx, server, ledgerColumns, ledger+" FINAL ORDER BY of_table, first, name")
	if connection.HasCode(err, connection.CodeUnknownTable) {
		return nil, nil
	}
	return parts, err
}

// note gives parts a state, and saves them.
func note(ctx context.Context, server *connection.DB, state State, parts ...*Part) error {
	if len(parts) == 0 {
		return nil
	}
	for _, part := range parts {
		part.State = state
	}
	if err := server.Exec(ctx, createLedger); err != nil {
		return err
	}
	return table.Insert(connection.UsingLastRoom(ctx), server, ledger, ledgerColumns, parts)
}

// Unacknowledged returns the damaged parts that have been found, on all servers, and that nobody has acknowledged.
// The gravest come first.
func Unacknowledged(ctx context.Context, db *connection.DB) ([]*Part, error) {
	var all []*Part
	err := db.OnEachNode(ctx, func(server *connection.DB, _ connection.Node) error {
		parts, err := readLedger(ctx, server)
		all = append(all, slices.DeleteFunc(parts, func(p *Part) bool { return p.State == acknowledged })...)
		return err
	})
	slices.SortStableFunc(all, func(a, b *Part) int { return cmp.Compare(b.gravity(), a.gravity()) })
	return all, err
}

// Acknowledge ends the reports of the damage that has been found so far, and returns the number of parts. They stay where they are.
func Acknowledge(ctx context.Context, db *connection.DB) (count int, err error) {
	err = db.OnEachNode(ctx, func(server *connection.DB, _ connection.Node) error {
		// A part that was stuck may have been detached by hand since.
		if _, err := settle(ctx, db, server, found, Stuck); err != nil {
			return err
		}
		parts, err := readLedger(ctx, server)
		if err != nil {
			return err
		}
		parts = slices.DeleteFunc(parts, func(p *Part) bool { return p.State != SetAside && p.State != tallied })
		count += len(parts)
		return note(ctx, server, acknowledged, parts...)
	})
	return count, err
}

// settle outdates what rested on a server's parts that are in one of some states, and notes them as set aside.
func settle(ctx context.Context, db, server *connection.DB, states ...State) ([]*Part, error) {
	parts, err := readLedger(ctx, server)
	if err != nil {
		return nil, err
	}
	parts = slices.DeleteFunc(parts, func(p *Part) bool { return !slices.Contains(states, p.State) })
	if len(parts) == 0 {
		return nil, nil
	}
	ctx = connection.UsingLastRoom(ctx)
	type period struct{ from, until time.Time }
	periods := map[period]bool{}
	for _, part := range parts {
		if part.holding().rolledUp {
			from, until := part.partition()
			periods[period{from: from, until: until}] = true
		}
	}
	for lost := range periods {
		if err := rollup.Distrust(ctx, db, lost.from, lost.until); err != nil {
			return nil, err
		}
	}
	// Writers must forget the rows that they remember, whichever table had them.
	if err := rollup.Notify(ctx, db); err != nil {
		return nil, err
	}
	return parts, note(ctx, server, SetAside, parts...)
}
