package matching

import (
	"context"
	"fmt"
	"slices"

	"github.com/toolspan/toolspan/internal/process/match"
	"github.com/toolspan/toolspan/internal/storage/literal"
	"github.com/toolspan/toolspan/internal/storage/rollup"
	"github.com/toolspan/toolspan/internal/storage/rows"
	"github.com/toolspan/toolspan/internal/storage/table"
)

// maxRematched is how many of a server's earlier calls are matched again when it gains a name.
const maxRematched = 500_000

// storedAliases returns, for each name in a client's config, the names that its server has given itself.
func (m *Matcher) storedAliases(ctx context.Context) (map[string][]string, error) {
	pairs, err := table.Select(ctx, m.db, rows.AliasColumns, "aliases GROUP BY ALL ORDER BY ALL")
	if err != nil {
		return nil, err
	}
	known := map[string][]string{}
	for _, pair := range pairs {
		known[pair.Configured] = append(known[pair.Configured], pair.Own)
	}
	return known, nil
}

// learnAliases stores the pairs of names that spans show. A new pair also applies to the calls stored before it.
func (m *Matcher) learnAliases(ctx context.Context, spans []*match.Span) error {
	pairs := map[rows.Alias]bool{}
	for _, span := range spans {
		if span.Alias != "" && span.Alias != span.Server {
			pairs[rows.Alias{Configured: span.Server, Own: span.Alias}] = true
		}
	}
	for pair := range pairs {
		if _, done := m.appliedAliases.Load(pair); done {
			continue
		}
		if err := m.learnAlias(ctx, pair); err != nil {
			return err
		}
		m.appliedAliases.Store(pair, true)
	}
	return nil
}

// learnAlias stores a pair twice: first so that matching can use it, and then to say that the earlier calls are done.
func (m *Matcher) learnAlias(ctx context.Context, pair rows.Alias) error {
	configured := literal.String(pair.Configured)
	own := literal.String(pair.Own)
	var applied uint8
	if err := m.db.Scan(ctx, "SELECT max(applied) FROM aliases WHERE server = "+configured+" AND alias = "+own, &applied); err != nil {
		return err
	}
	if applied == 1 {
		return nil
	}
	const store = "INSERT INTO aliases (server, alias, applied) SELECT %s, %s, %d"
	if err := m.db.Exec(ctx, fmt.Sprintf(store, configured, own, 0)); err != nil {
		return err
	}
	if err := m.matchEarlierCalls(ctx, pair); err != nil {
		return err
	}
	return m.db.Exec(ctx, fmt.Sprintf(store, configured, own, 1))
}

// matchEarlierCalls looks only within an hour of the spans that go by the server's own name.
func (m *Matcher) matchEarlierCalls(ctx context.Context, pair rows.Alias) error {
	earlier, err := table.Select(ctx, m.db, rows.MatchColumns, fmt.Sprintf(`spans
		WHERE server = %s AND server_alias = '' AND role = 'call' AND toStartOfHour(time) GLOBAL IN (
			SELECT toStartOfHour(time) + arrayJoin([-3600, 0, 3600]) FROM spans WHERE server = %s GROUP BY toStartOfHour(time))
		ORDER BY time DESC LIMIT %d`, literal.String(pair.Configured), literal.String(pair.Own), maxRematched))
	if err != nil {
		return err
	}
	slices.Reverse(earlier)
	changed := rollup.Hours{}
	if err := m.settle(ctx, earlier, changed); err != nil {
		return err
	}
	return m.rollups.Mark(ctx, changed)
}
