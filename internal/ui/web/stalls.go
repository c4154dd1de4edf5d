package web

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/toolspan/toolspan/internal/deliver/spool"
)

// Stalls returns this collector's deliveries that are stuck. It does not ask the store, which may be the cause.
func (v *visit) Stalls() []spool.Stall { return v.site.stalls() }

func (s *Site) stalls() []spool.Stall {
	if s.Spools == nil {
		return nil
	}
	return spool.Stalls(s.Spools())
}

// WhileAway says what becomes of new data while ClickHouse is away. Anyone may read it.
func (s *Site) WhileAway() string {
	stalls := s.stalls()
	if len(stalls) == 0 {
		return "New data waits on disk."
	}
	longest := slices.MaxFunc(stalls, func(a, b spool.Stall) int { return cmp.Compare(a.Waited, b.Waited) })
	return "Delivery is stuck, and data has waited on disk for " + longest.Length() + "."
}

// serveStalls gives the notice that heads each page, so that one which stays open can keep it true.
func serveStalls(_ context.Context, w http.ResponseWriter, v *visit) error {
	return v.site.send(w, http.StatusOK, view{template: "stalls", data: v})
}
