package web

import (
	"strconv"

	"github.com/toolspan/toolspan/internal/query"
)

const (
	// pageRows is the length of a page that is asked of the store, and longPageRows that of one cut from a list in memory.
	pageRows     = 50
	longPageRows = 100
)

// page returns the rows to ask the store for: those that the URL asks for, and one more that shows whether any follow.
// The URL may skip at most what fits in so many bits.
func (v *visit) page(skipBits int) query.Page {
	skip, _ := strconv.ParseUint(v.Query.Get("skip"), 10, skipBits) // a bad number gives 0, and too large a one the most
	return query.Page{Skip: int(skip), Limit: pageRows + 1}         //nolint:gosec // skipBits keeps it small
}

// endPage returns the rows to show of those that the store gave for a page, and the address of the next ones if there are any.
func endPage[Row any](v *visit, page query.Page, rows []Row) (shown []Row, next string) {
	if len(rows) <= pageRows {
		return rows, ""
	}
	return rows[:pageRows], v.skipping(page.Skip + pageRows)
}

// cutPage returns those of all the rows that the URL asks for, and the address of the next ones if there are any.
func cutPage[Row any](v *visit, all []Row) (shown []Row, next string) {
	skip, _ := strconv.Atoi(v.Query.Get("skip")) // a bad number gives 0
	skip = min(max(skip, 0), len(all))
	rest := all[skip:]
	if len(rest) <= longPageRows {
		return rest, ""
	}
	return rest[:longPageRows], v.skipping(skip + longPageRows)
}

func first[Item any](items []Item, most int) []Item { return items[:min(len(items), most)] }
