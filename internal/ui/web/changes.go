package web

import (
	"context"
	"net/http"

	"github.com/toolspan/toolspan/internal/query"
	"github.com/toolspan/toolspan/internal/storage/definitions"
	"github.com/toolspan/toolspan/internal/ui/signin"
)

const (
	mostChanges          = 100
	mostCallersPerChange = 10
)

// changeList is some changes, and who has called since those that need review.
type changeList struct {
	Changes []query.Change
	Callers []query.CallerSince
}

func (v *visit) readChanges(ctx context.Context, filter query.ChangeFilter) (changeList, error) {
	var list changeList
	readChanges := func(ctx context.Context) (err error) {
		list.Changes, err = v.reader.Changes(ctx, filter, query.ChangeListing{Order: query.UrgentChangeFirst, Limit: mostChanges, Diffs: true})
		return err
	}
	toReview := filter
	toReview.NeedsReview = true
	readCallers := func(ctx context.Context) (err error) {
		list.Callers, err = v.reader.CallersSince(ctx, toReview, mostCallersPerChange)
		return err
	}
	if err := sideBySide(ctx, readChanges, readCallers); err != nil {
		return changeList{}, err
	}
	return list, nil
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
