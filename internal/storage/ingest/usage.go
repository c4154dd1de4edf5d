package ingest

import (
	"context"
	"fmt"

	"github.com/toolspan/toolspan/internal/model/price"
	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/rows"
	"github.com/toolspan/toolspan/internal/storage/table"
)

func writeUsage(ctx context.Context, db *connection.DB, responses []*rows.Usage) error {
	var requests []uint64
	priceKeys := map[string]string{}
	witnesses := map[uint64]*rows.Usage{}
	for _, response := range responses {
		if _, known := priceKeys[response.Model]; !known {
			priceKeys[response.Model] = price.Key(response.Model)
		}
		response.PriceKey = priceKeys[response.Model]
		// Rows of one batch are stored in the same second, so the table could not tell which came first.
		if earlier := witnesses[response.ID]; earlier != nil && earlier.OutranksOrTies(response) {
			response.Origin = earlier.Origin
		}
		witnesses[response.ID] = response
		requests = append(requests, response.Requests...)
	}
	if err := table.Insert(ctx, db, "usage", rows.UsageColumns, responses); err != nil {
		return err
	}
	return absorbByRequest(ctx, db, requests)
}

// absorbByRequest finds the responses that are stored both by their request's id and by their own.
// Whichever came first, the first row gives what it knows to the second, and stops counting.
func absorbByRequest(ctx context.Context, db *connection.DB, requests []uint64) error {
	if len(requests) == 0 {
		return nil
	}
	ctx, err := table.AttachIDs(ctx, requests)
	if err != nil {
		return err
	}
	var storedByRequest uint64
	if err := db.Scan(ctx, "SELECT count() FROM usage WHERE id IN ids", &storedByRequest); err != nil {
		return err
	}
	if storedByRequest == 0 {
		return nil
	}
	return db.Exec(ctx, fmt.Sprintf(`INSERT INTO usage (id, %s, by_request, requests, absorbed)
		SELECT arrayJoin([e.id, t.owner]) AS target, %s, target = e.id, e.requests, target = e.id
		FROM (SELECT * FROM usage FINAL WHERE id IN ids AND by_request) AS e
		JOIN (SELECT min(id) AS owner, arrayJoin(requests) AS request FROM usage WHERE NOT by_request AND request IN ids GROUP BY request) AS t
		ON t.request = e.id`, table.Names("", rows.UsageFactColumns), table.Names("e.", rows.UsageFactColumns)))
}
