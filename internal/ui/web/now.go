package web

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/toolspan/toolspan/internal/query/overview"
	"github.com/toolspan/toolspan/internal/ui/units"
	"github.com/toolspan/toolspan/internal/ui/web/chart"
)

const (
	feedLength = 60
	// The store is asked this often whether anything has changed. The figures are dearer than the feed, and follow more slowly.
	watchEvery   = 150 * time.Millisecond
	figuresEvery = 2 * time.Second
	quietEvery   = 20 * time.Second
)

type nowData struct {
	*visit
	*overview.Overview
	Spark *chart.Chart
	Feed  []*feedGroup
}

type feedGroup struct {
	Session string
	Cards   []*card
}

func nowPage(v *visit) (string, any) {
	v.Page, v.Title, v.Range = "now", "Now", "24h"
	data := &nowData{visit: v}
	v.loading.Go(data.readFeed)
	data.readFigures()
	return "now", data
}

func (d *nowData) readFigures() {
	now := time.Now().In(d.zone)
	var err error
	if d.Overview, err = overview.Read(d.request.Context(), d.store, now); err != nil {
		d.fail(http.StatusBadGateway, err)
		return
	}
	d.Spark = d.costChart("Cost, 7 days", now, 7)
	for _, day := range d.Week {
		at, _ := time.ParseInLocation(time.DateOnly, day.Day, d.zone)
		d.Spark.Add("cost", "", at.Add(12*time.Hour), day.CostUSD)
	}
}

func (v *visit) costChart(title string, now time.Time, days int) *chart.Chart {
	return &chart.Chart{Title: title, Format: units.Dollars, Edges: chart.Days(now, days), Link: func(from, to time.Time) string {
		return v.Link("/sessions", "from", from.Format(time.RFC3339), "to", to.Format(time.RFC3339))
	}}
}

// readFeed groups the latest calls and events by session, the most recently active first.
func (d *nowData) readFeed() {
	var events []event
	done := make(chan struct{})
	go func() {
		defer close(done)
		events = latest[event](d.visit, time.Now().AddDate(0, 0, -30), time.Now().Add(time.Minute), feedLength, func(during string) string {
			return "SELECT " + eventColumns + " FROM events WHERE " + notNoise + " AND " + during + " ORDER BY time DESC"
		})
	}()
	calls := latest[call](d.visit, time.Now().AddDate(0, 0, -30), time.Now().Add(time.Minute), feedLength, func(during string) string {
		return "SELECT " + callColumns + " FROM calls WHERE method IN ('tools/call', 'execute_tool') AND " + during + " ORDER BY time DESC"
	})
	<-done
	cards := cardsOf(calls, events)
	slices.Reverse(cards)
	groups := map[string]*feedGroup{}
	d.Feed = nil
	for _, c := range cards[:min(len(cards), feedLength)] {
		if groups[c.Session] == nil {
			groups[c.Session] = &feedGroup{Session: c.Session}
			d.Feed = append(d.Feed, groups[c.Session])
		}
		groups[c.Session].Cards = append(groups[c.Session].Cards, c)
	}
}

// latest returns the first rows of a query that is ordered from the newest. It looks back in growing steps,
// since ClickHouse would read the whole range to sort it.
func latest[Row any](v *visit, from, to time.Time, count int, query func(during string) string) (found []Row) {
	for width := 30 * time.Minute; len(found) < count && to.After(from); width *= 4 {
		start := from
		if to.Sub(from) > 2*width && width < 10*365*24*time.Hour {
			start = to.Add(-width)
		}
		found, to = append(found, rows[Row](v, fmt.Sprintf("%s LIMIT %d", query(within("time", start, to)), count-len(found)))...), start
	}
	return found
}

// notNoise leaves out of the feed what has a better place.
var notNoise = "type NOT IN ('" + strings.Join([]string{"server.stderr", "server.stdout", "server.info", "log", "agent.memory"}, "', '") + "') AND seen_by != ''"
