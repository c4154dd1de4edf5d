package doctor

import (
	"context"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/toolspan/toolspan/internal/query"
	"github.com/toolspan/toolspan/internal/query/figures"
	"github.com/toolspan/toolspan/internal/storage/connection"
)

// Store checks the store, or reports why it could not be opened.
func (d Doctor) Store(ctx context.Context, opened *connection.DB, err error) {
	each := func(text string, take func(row map[string]any)) (count int) {
		var rows query.Rows
		if err == nil {
			err = opened.Query(ctx, &rows, text)
		}
		for _, row := range rows.All {
			take(row)
		}
		return len(rows.All)
	}
	each("SELECT version() AS version", func(row map[string]any) { d.sayf(OK, "ClickHouse", "version %s", row["version"]) })
	sources := each("SELECT arrayJoin(seen_by) AS by, max(time) AS last FROM calls WHERE time > now() - INTERVAL 7 DAY GROUP BY by ORDER BY by", func(row map[string]any) {
		d.sayf(OK, "arriving", "the last call seen by %s was %s", row["by"], humanize.Time(row["last"].(time.Time)))
	})
	if sources == 0 && err == nil {
		d.Say(Note, "arriving", "no call in the last week; try toolspan attach, or toolspan demo")
	}
	troubles := each(figures.Troubles("time > now() - INTERVAL 1 DAY"), func(row map[string]any) {
		level := Note
		if row["fate"] == "lost" {
			level = Fail
		}
		d.sayf(level, row["fate"].(string), "%d %s in the last day; docs/limits.md says why that happens", row["count"], row["what"])
	})
	if troubles == 0 && err == nil {
		d.Say(OK, "lost", "nothing lost or refused in the last day")
	}
	each("SELECT count() AS n FROM definition_changes WHERE "+figures.Unaccepted+" HAVING n > 0", func(row map[string]any) {
		d.sayf(Note, "drift", "%d breaking or suspicious changes are not accepted; see toolspan drift diff", row["n"])
	})
	each("SELECT DISTINCT model FROM model_calls WHERE cost_usd IS NULL LIMIT 10", func(row map[string]any) {
		d.sayf(Note, "prices", "%q has no price; add one with toolspan prices apply", row["model"])
	})
	if err != nil {
		d.Say(Fail, "ClickHouse", err.Error())
	}
}
