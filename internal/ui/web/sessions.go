package web

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/toolspan/toolspan/internal/query/figures"
	"github.com/toolspan/toolspan/internal/query/overview"
	"github.com/toolspan/toolspan/internal/storage/literal"
)

const timelineRows = 500

type session struct {
	Session, User, Client, Project string
	FirstSeen, LastSeen            time.Time
	Calls, Failures, ModelCalls    float64
	CostUSD                        *float64
}

// Millis is how long it has lasted.
func (s session) Millis() float64 { return float64(s.LastSeen.Sub(s.FirstSeen).Milliseconds()) }

type sessionsData struct {
	*visit
	Sessions []session
	Next     string
	// The rest is for one session.
	Session  session
	Models   []overview.Spend
	Total    overview.Spend
	Timeline []*step
}

// step is a card, or a sub-agent's run with the steps in it.
type step struct {
	Card  *card
	Run   *run
	Steps []*step
}

type run struct {
	Time                          time.Time
	Run, ParentRun, Agent, Status string
	DurationMs, CostUSD           *float64
}

func sessionsPage(v *visit) (string, any) {
	v.Page, v.Title = "sessions", "Sessions"
	d := &sessionsData{visit: v}
	if id := v.Query.Get("id"); id != "" {
		d.readSession("session = " + literal.String(id))
		return "session", d
	}
	v.readRange("7d")
	condition, order := fmt.Sprintf("last_seen >= %s AND first_seen < %s", literal.Time(v.From), literal.Time(v.To)), "last_seen DESC"
	if words := v.Query.Get("find"); words != "" {
		condition += " AND positionCaseInsensitiveUTF8(concat(session, ' ', user, ' ', client, ' ', project), " + literal.String(words) + ") > 0"
	}
	if v.Is("order", "cost") {
		order = "cost_usd DESC, " + order
	}
	skip, _ := strconv.ParseUint(v.Query.Get("skip"), 10, 20)
	if d.Sessions = rows[session](v, fmt.Sprintf("SELECT * FROM sessions WHERE %s ORDER BY %s, session LIMIT %d OFFSET %d", condition, order, pageRows+1, skip)); len(d.Sessions) > pageRows {
		d.Sessions, d.Next = d.Sessions[:pageRows], v.With("skip", fmt.Sprint(skip+pageRows))
	}
	return "sessions", d
}

// Agents reports whether any of the sessions has called a model.
func (d *sessionsData) Agents() bool {
	return slices.ContainsFunc(d.Sessions, func(s session) bool { return s.ModelCalls > 0 })
}

func (d *sessionsData) readSession(own string) {
	var runs []run
	load(d.visit, &d.Models, "SELECT model, "+figures.Spend+" FROM model_calls AS m WHERE "+own+" GROUP BY model ORDER BY cost_usd DESC")
	loadOne(d.visit, &d.Total, "SELECT "+figures.Spend+" FROM model_calls AS m WHERE "+own)
	load(d.visit, &runs, "SELECT * FROM agent_runs WHERE "+own+" ORDER BY time LIMIT 2000")
	found := rows[session](d.visit, "SELECT * FROM sessions WHERE "+own)
	if len(found) == 0 {
		d.fail(http.StatusNotFound, errGone)
		return
	}
	d.Session, d.Title = found[0], "Session "+found[0].Session
	from, to := d.Session.FirstSeen.Add(-time.Minute), d.Session.LastSeen.Add(time.Minute)
	if nanos, err := strconv.ParseInt(d.Query.Get("after"), 10, 64); err == nil {
		from = time.Unix(0, nanos)
	}
	var calls []call
	var events []event
	rest := fmt.Sprintf(" AND %s AND %s ORDER BY time LIMIT %d", own, within("time", from, to), timelineRows+1)
	load(d.visit, &calls, "SELECT "+callColumns+" FROM calls WHERE (tool != '' OR method = 'tools/call' OR failed OR client != 'claude-code')"+rest)
	load(d.visit, &events, "SELECT "+eventColumns+" FROM events WHERE type NOT IN ('server.info', 'server.stderr')"+rest)
	d.wait()
	cards := cardsOf(calls, events)
	if len(cards) > timelineRows {
		to = later(cards[timelineRows].Time, from.Add(1))
		cards, d.Next = cards[:timelineRows], d.With("after", fmt.Sprint(to.UnixNano()))
	}
	d.Timeline = nest(cards, runs, from, to)
}

// nest puts each card inside the run that it belongs to, and each run inside the one that started it.
func nest(cards []*card, runs []run, from, to time.Time) []*step {
	top, byID, placed := &step{}, map[string]*step{}, map[*step]bool{}
	for i := range runs {
		byID[runs[i].Run] = &step{Run: &runs[i]}
	}
	var open func(id string, depth int) *step
	open = func(id string, depth int) *step {
		s := byID[id]
		if s == nil || depth > 16 {
			return top
		}
		if !placed[s] {
			parent := open(s.Run.ParentRun, depth+1)
			if !placed[s] { // unless its parents lead back to it
				placed[s], parent.Steps = true, append(parent.Steps, s)
			}
		}
		return s
	}
	for _, c := range cards {
		for ; len(runs) > 0 && !runs[0].Time.After(c.Time); runs = runs[1:] {
			if !runs[0].Time.Before(from) {
				open(runs[0].Run, 0)
			}
		}
		owner := open(c.Run, 0)
		owner.Steps = append(owner.Steps, &step{Card: c})
	}
	for _, r := range runs {
		if !r.Time.Before(from) && r.Time.Before(to) {
			open(r.Run, 0)
		}
	}
	return top.Steps
}
