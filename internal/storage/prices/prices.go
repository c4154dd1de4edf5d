// Package prices takes the built-in price list and a user's own, and stores the rates with which the views price model calls.
package prices

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolspan/toolspan/internal/model/price"
	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/storage/literal"
)

// Names in the table settings.
const (
	// ratesSetting is what the view prices reads: the user's rates over the built-in ones, as JSON.
	ratesSetting = "prices"
	// customSetting is the user's price file.
	customSetting = "custom_prices"
	// dateSetting is the date of the built-in prices that the rates came from.
	dateSetting = "prices_date"
)

// SetCustom puts a user's price file, which price.Parse has accepted, over the built-in prices, for all history.
// An empty one takes it away.
func SetCustom(ctx context.Context, db *connection.DB, file []byte) error {
	if err := save(ctx, db, setting{name: customSetting, value: string(file)}); err != nil {
		return err
	}
	return Refresh(ctx, db)
}

// Refresh stores the rates that the views use, unless a release with later prices has.
func Refresh(ctx context.Context, db *connection.DB) error {
	var storedRates, customFile, storedDate string
	read := fmt.Sprintf("SELECT maxIf(value, name = '%s'), maxIf(value, name = '%s'), maxIf(value, name = '%s') FROM settings FINAL",
		ratesSetting, customSetting, dateSetting)
	if err := db.Scan(ctx, read, &storedRates, &customFile, &storedDate); err != nil {
		return err
	}
	builtIn, _ := price.Parse(price.BuiltIn)     // a test checks it
	custom, _ := price.Parse([]byte(customFile)) // it was checked, or is empty
	rates := price.Rows(custom)
	encoded, err := json.Marshal(rates)
	if err != nil {
		return err
	}
	date := builtIn.Date.Format(time.DateOnly)
	hasCustom := slices.ContainsFunc(rates, func(rate price.Row) bool { return rate.Custom })
	if string(encoded) == storedRates || storedDate > date && !hasCustom {
		return nil
	}
	return save(ctx, db, setting{name: ratesSetting, value: string(encoded)}, setting{name: dateSetting, value: date})
}

type setting struct{ name, value string }

// save takes the settings' version from the server's clock, so that the last writer wins whatever its own clock says.
func save(ctx context.Context, db *connection.DB, settings ...setting) error {
	var pairs []string
	for _, s := range settings {
		pairs = append(pairs, fmt.Sprintf("(%s, %s)", literal.String(s.name), literal.String(s.value)))
	}
	return db.Exec(ctx, "INSERT INTO settings SELECT pair.1, pair.2, toUnixTimestamp64Nano(now64(9)) "+
		"FROM (SELECT arrayJoin(["+strings.Join(pairs, ", ")+"]) AS pair)")
}
