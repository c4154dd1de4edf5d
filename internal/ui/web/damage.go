package web

import (
	"context"
	"time"

	"github.com/toolspan/toolspan/internal/storage/damage"
)

const (
	lossesShown = 3
	// damagePatience keeps a store that does not answer from holding up the page that says so.
	damagePatience = 2 * time.Second
)

type damageNotice struct {
	Losses []string
	// More is the number of those that are not shown.
	More int
}

func (s *Site) damaged(ctx context.Context) []*damage.Part {
	ctx, cancel := context.WithTimeout(ctx, damagePatience)
	defer cancel()
	parts, _ := damage.Unacknowledged(ctx, s.Writer) // the page's own queries tell of a store that fails
	return parts
}

// Damage returns the damage to the store that nobody has acknowledged, or nil.
func (v *visit) Damage() *damageNotice {
	parts := v.damaged()
	if len(parts) == 0 {
		return nil
	}
	notice := &damageNotice{More: max(len(parts)-lossesShown, 0)}
	for _, part := range first(parts, lossesShown) {
		notice.Losses = append(notice.Losses, part.Loss(v.zone))
	}
	return notice
}
