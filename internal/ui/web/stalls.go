package web

import (
	"context"
	"net/http"

	"github.com/toolspan/toolspan/internal/deliver/spool"
)

// Stalls returns this collector's deliveries that are stuck. It does not ask the store, which may be the cause.
func (v *visit) Stalls() []spool.Stall {
	if v.site.Spools == nil {
		return nil
	}
	return spool.Stalls(v.site.Spools())
}

// serveStalls gives the notice that heads each page, so that one which stays open can keep it true.
func serveStalls(_ context.Context, w http.ResponseWriter, v *visit) error {
	return v.site.send(w, http.StatusOK, view{template: "stalls", data: v})
}
