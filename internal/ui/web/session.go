package web

import (
	"context"
	"strconv"
	"time"

	"github.com/toolspan/toolspan/internal/query"
)

const (
	timelineCards = 500
	mostRuns      = 2000
	// timelineMargin takes in a session's events that are a little outside its first and last call.
	timelineMargin = time.Minute
)

type sessionData struct {
	*visit
	Session query.Session
	Models  []query.SpendGroup
	Total   query.Spend
	Next    string

	id    string
	runs  []query.Run
	cards []*card
	// shown is the time that the cards cover.
	shown query.Range
}

func sessionPage(ctx context.Context, v *visit, id string) (view, error) {
	d := &sessionData{visit: v, id: id}
	if err := sideBySide(ctx, d.readSession, d.readModels, d.readTotal, d.readRuns); err != nil {
		return view{}, err
	}
	v.Title = "Session " + id
	return view{template: "session", data: d}, nil
}

func (d *sessionData) own() query.AgentFilter { return query.AgentFilter{Session: query.Is(d.id)} }

func (d *sessionData) readModels(ctx context.Context) (err error) {
	d.Models, err = d.reader.SpendBy(ctx, d.own(), []query.Dimension{query.ByModel}, 0)
	return err
}

func (d *sessionData) readTotal(ctx context.Context) (err error) {
	d.Total, err = d.reader.Spend(ctx, d.own())
	return err
}

func (d *sessionData) readRuns(ctx context.Context) (err error) {
	d.runs, err = d.reader.Runs(ctx, d.own(), mostRuns)
	return err
}

// readSession reads the session, and then the cards from the URL's time on.
func (d *sessionData) readSession(ctx context.Context) (err error) {
	d.Session, err = d.reader.Session(ctx, d.id)
	if err != nil {
		return err
	}
	d.shown = query.Range{From: d.Session.FirstSeen.Add(-timelineMargin), To: d.Session.LastSeen.Add(timelineMargin)}
	if nanos, err := strconv.ParseInt(d.Query.Get("after"), 10, 64); err == nil {
		d.shown.From = time.Unix(0, nanos)
	}
	return d.readCards(ctx)
}

func (d *sessionData) readCards(ctx context.Context) error {
	var calls []query.Call
	readCalls := func(ctx context.Context) (err error) {
		calls, err = d.reader.SessionCalls(ctx, d.id, d.shown, timelineCards+1)
		return err
	}
	var events []query.Event
	readEvents := func(ctx context.Context) (err error) {
		events, err = d.reader.SessionEvents(ctx, d.id, d.shown, timelineCards+1)
		return err
	}
	if err := sideBySide(ctx, readCalls, readEvents); err != nil {
		return err
	}
	cards := cardsOf(calls, events)
	d.cards = first(cards, timelineCards)
	if len(cards) > timelineCards {
		// The next page must start later than this one, even if all of its cards have one time.
		d.shown.To = later(cards[timelineCards].Time, d.shown.From.Add(time.Nanosecond))
		d.Next = d.With("after", strconv.FormatInt(d.shown.To.UnixNano(), 10))
	}
	return nil
}

// Timeline is the cards within their sub-agents' runs.
func (d *sessionData) Timeline() []*step { return timeline(d.cards, d.runs, d.shown) }
