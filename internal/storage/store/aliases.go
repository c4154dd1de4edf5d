package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/toolspan/toolspan/internal/process/match"
)

type aliasRow struct{ server, alias string }

var aliasColumns = []column[aliasRow]{
	text("server", func(r *aliasRow) *string { return &r.server }),
	text("alias", func(r *aliasRow) *string { return &r.alias }),
}

// aliases returns, for each name in a client's config, the names that its server has given itself.
func (s *Store) aliases(ctx context.Context) (map[string][]string, error) {
	rows, err := selectRows(ctx, s, aliasColumns, "aliases GROUP BY ALL ORDER BY ALL")
	known := map[string][]string{}
	for _, row := range rows {
		known[row.server] = append(known[row.server], row.alias)
	}
	return known, err
}

// learnAliases stores the pairs of names that spans show. A new pair also applies to the calls stored before it.
func (s *Store) learnAliases(ctx context.Context, spans []*match.Span) error {
	pairs := map[aliasRow]bool{}
	for _, span := range spans {
		if span.Alias != "" && span.Alias != span.Server {
			pairs[aliasRow{span.Server, span.Alias}] = true
		}
	}
	for pair := range pairs {
		if _, done := s.learned.Load(pair); done {
			continue
		}
		if err := s.learnAlias(ctx, Quote(pair.server), Quote(pair.alias)); err != nil {
			return fmt.Errorf("learning a server's names: %w", err)
		}
		s.learned.Store(pair, true)
	}
	return nil
}

func (s *Store) learnAlias(ctx context.Context, server, alias string) error {
	var applied uint8
	if err := s.scan(ctx, fmt.Sprintf("SELECT max(applied) FROM aliases WHERE server = %s AND alias = %s", server, alias), &applied); err != nil || applied == 1 {
		return err
	}
	store := fmt.Sprintf("INSERT INTO aliases SELECT %s, %s, ", server, alias)
	if err := s.exec(ctx, store+"0"); err != nil {
		return err
	}
	earlier, err := selectRows(ctx, s, matchColumns, fmt.Sprintf(`spans WHERE server = %s AND server_alias = '' AND role = 'call'
		AND toStartOfHour(time) GLOBAL IN (SELECT toStartOfHour(time) + arrayJoin([-3600, 0, 3600]) FROM spans WHERE server = %s GROUP BY toStartOfHour(time))
		ORDER BY time DESC LIMIT 500000`, server, alias))
	if err != nil {
		return err
	}
	slices.Reverse(earlier)
	touched := hours{}
	if err := s.settle(ctx, earlier, touched); err != nil {
		return err
	}
	if err := s.mark(ctx, touched); err != nil {
		return err
	}
	return s.exec(ctx, store+"1")
}
