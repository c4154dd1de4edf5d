package doctor

import (
	"context"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/damage"
)

const (
	damageTopic = "damage"
	// damagedShown is the most parts that are described, unless all of the store is checked.
	damagedShown = 20
)

// Damage checks the store's newest parts up to a budget, and reports each damaged one that has not been acknowledged.
func (d Doctor) Damage(ctx context.Context, db *connection.DB, mender *damage.Mender, budget uint64) {
	unread, checkErr := mender.Check(ctx, budget)
	if connection.HasCode(checkErr, connection.CodeAccessDenied) {
		d.sayf(Note, damageTopic, "this login may not check the tables: %v", checkErr)
	} else if checkErr != nil {
		d.sayf(Fail, damageTopic, "the store could not be checked: %v", checkErr)
	}
	if !damage.SeesBrokenParts(ctx, db) {
		d.Say(Note, damageTopic, "this login cannot see the parts that ClickHouse fails to load; "+
			"grant it SELECT on system.parts, system.detached_parts and system.errors")
	}
	parts, err := damage.Unacknowledged(ctx, db)
	switch {
	case err != nil:
		d.sayf(Fail, damageTopic, "earlier damage could not be looked up: %v", err)
	case len(parts) > 0:
		d.damagedParts(parts, budget == damage.Everything)
	case checkErr == nil && unread == 0:
		d.Say(OK, damageTopic, "every part in use matches its checksums")
	case checkErr == nil:
		d.sayf(OK, damageTopic, "the newest parts match their checksums; toolspan store check reads the other %s too", humanize.Bytes(unread))
	}
}

func (d Doctor) damagedParts(parts []*damage.Part, all bool) {
	for i, part := range parts {
		if i == damagedShown && !all {
			d.sayf(Fail, damageTopic, "And %d more, which toolspan store check lists.", len(parts)-i)
			break
		}
		where := "It is set aside as " + part.Place
		if part.State == damage.Stuck {
			where = "Have an administrator set it aside, since " + part.Place
		}
		d.Say(Fail, damageTopic, strings.TrimSpace(part.Loss(time.Local)+" "+part.Remedy())+" "+where)
	}
	d.Say(Note, damageTopic, "nothing was deleted; check the disk, and then end this report with toolspan store acknowledge")
}
