package query

import "context"

// Price is one rate of a model, in US dollars per million tokens.
type Price struct {
	Model string
	// FromDay is the date from which the rate applies, or nil if it always has.
	FromDay *string
	// Over is how many input tokens a request must exceed for the rate to apply.
	Over                                  uint64
	Input, Write5m, Write1h, Read, Output float64
	// Fast is the factor for a request in fast mode.
	Fast float64
	// Custom marks a rate from the user's own price file.
	Custom bool
}

// Prices returns all rates. Of those that apply to a request, the last one prices it.
func (r *Reader) Prices(ctx context.Context) ([]Price, error) {
	return readAll[Price](ctx, r, statement{
		columns: "model, toString(toDate(nullIf(since, 0))) AS from_day, over, input, write_5m, write_1h, read, output, fast, custom",
		from:    "prices",
		orderBy: "place",
	})
}
