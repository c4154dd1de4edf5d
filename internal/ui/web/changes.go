package web

import (
	"context"
	"net/http"

	"github.com/toolspan/toolspan/internal/query"
	"github.com/toolspan/toolspan/internal/storage/definitions"
	"github.com/toolspan/toolspan/internal/ui/signin"
)

// briefCallers is how many callers a change has in a list of changes. Its own page has them all.
const briefCallers = 10

// shownChange is a change, and who has called its tool since.
type shownChange struct {
	query.Change
	Callers listing[query.CallerSince]
	// MoreCallers means that there are more than a list of changes shows.
	MoreCallers bool
}

func (v *visit) readChanges(ctx context.Context, filter query.ChangeFilter) (listing[shownChange], error) {
	changes, err := readPage(v.namedList("changes", panelRows), func(page query.Page) (shown []shownChange, err error) {
		changes, err := v.reader.Changes(ctx, filter, query.ChangeListing{Order: query.UrgentChangeFirst, Page: page, Diffs: true})
		for _, change := range changes {
			shown = append(shown, shownChange{Change: change})
		}
		return shown, err
	})
	if err != nil || len(changes.Rows) == 0 {
		return changes, err
	}
	if len(filter.ID) > 0 {
		changes.Rows[0].Callers, err = readPage(v.namedList("callers", pageRows), func(page query.Page) ([]query.CallerSince, error) {
			return v.reader.CallersSince(ctx, filter, page)
		})
		return changes, err
	}
	return changes, v.readBriefCallers(ctx, changes.Rows)
}

func (v *visit) readBriefCallers(ctx context.Context, changes []shownChange) error {
	var ids query.Match
	for _, change := range changes {
		ids = append(ids, change.ID)
	}
	callers, err := v.reader.CallersSince(ctx, query.ChangeFilter{ID: ids}, query.Page{Limit: briefCallers + 1})
	if err != nil {
		return err
	}
	byChange := map[string][]query.CallerSince{}
	for _, caller := range callers {
		byChange[caller.ID] = append(byChange[caller.ID], caller)
	}
	for i, change := range changes {
		changes[i].Callers.Rows = first(byChange[change.ID], briefCallers)
		changes[i].MoreCallers = len(byChange[change.ID]) > briefCallers
	}
	return nil
}

// CallsSince returns the address of one caller's calls since a change.
func (v *visit) CallsSince(change shownChange, caller query.CallerSince) string {
	return v.Calls(append(v.Since(change.Time),
		"method", "", "server", change.Server, "tool", change.Name, "user", caller.User, "client", caller.Client)...)
}

// acceptChange accepts the change that a form names, and sends the browser back.
func acceptChange(ctx context.Context, w http.ResponseWriter, v *visit) error {
	if !v.Person.Admin {
		return refusal(http.StatusForbidden, "Only an admin can accept a change.")
	}
	ids, err := v.reader.ChangeIDs(ctx, query.ChangeFilter{ID: query.Is(v.request.PostFormValue("id")), Unaccepted: true})
	if err != nil {
		return err
	}
	if err := definitions.Accept(ctx, v.site.Writer, ids, v.Person.Name); err != nil {
		return err
	}
	back := signin.LocalPath(v.request.PostFormValue("back"))
	http.Redirect(w, v.request, back, http.StatusSeeOther) //nolint:gosec // LocalPath keeps it on this site
	return nil
}
