package store

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolspan/toolspan/internal/model/price"
)

const (
	pricesSetting       = "prices"
	customPricesSetting = "custom_prices"
)

// SetPrices puts a user's price file, which price.Parse has accepted, over the built-in prices, for all history. An empty one takes it away.
func (s *Store) SetPrices(ctx context.Context, file []byte) error {
	if err := s.set(ctx, customPricesSetting, string(file)); err != nil {
		return err
	}
	return s.refreshPrices(ctx)
}

// refreshPrices stores the rates that the views use, unless a release with later prices has.
func (s *Store) refreshPrices(ctx context.Context) error {
	var stored, custom, dated string
	err := s.scan(ctx, fmt.Sprintf("SELECT maxIf(value, name = '%s'), maxIf(value, name = '%s'), maxIf(value, name = 'prices_date') FROM settings FINAL",
		pricesSetting, customPricesSetting), &stored, &custom, &dated)
	if err != nil {
		return err
	}
	builtIn, _ := price.Parse(price.BuiltIn)
	table, _ := price.Parse([]byte(custom)) // it was checked, or is empty
	rows := price.Rows(table)
	rates, err := json.Marshal(rows)
	date := builtIn.Date.Format(time.DateOnly)
	if err != nil || string(rates) == stored || dated > date && !slices.ContainsFunc(rows, func(r price.Row) bool { return r.Custom }) {
		return err
	}
	return s.set(ctx, pricesSetting, string(rates), "prices_date", date)
}

// set stores settings, given as names and values in turn.
func (s *Store) set(ctx context.Context, pairs ...string) error {
	var rows []string
	for pair := range slices.Chunk(pairs, 2) {
		rows = append(rows, fmt.Sprintf("(%s, %s)", Quote(pair[0]), Quote(pair[1])))
	}
	return s.exec(ctx, "INSERT INTO settings SELECT pair.1, pair.2, toUnixTimestamp64Nano(now64(9)) FROM (SELECT arrayJoin(["+strings.Join(rows, ", ")+"]) AS pair)")
}
