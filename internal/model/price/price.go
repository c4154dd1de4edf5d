// Package price reads price tables. The store applies them when a cost is read, so a correction reaches all history.
package price

import (
	"bytes"
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// BuiltIn is the table that toolspan ships with.
//
//go:embed prices.yaml
var BuiltIn []byte

// Table is a price file. prices.yaml explains its fields.
type Table struct {
	Date      time.Time         `yaml:"date"`
	WebSearch float64           `yaml:"web_search"`
	USOnly    float64           `yaml:"us_only"`
	Baseline  string            `yaml:"baseline"`
	Models    map[string][]Rate `yaml:"models"`
}

// Rate is one line of a model's prices. A cache price that is left out equals Input.
type Rate struct {
	Since   time.Time `yaml:"since"`
	Over    uint64    `yaml:"over"`
	Input   *float64  `yaml:"input"`
	Write5m *float64  `yaml:"write_5m"`
	Write1h *float64  `yaml:"write_1h"`
	Read    *float64  `yaml:"read"`
	Output  *float64  `yaml:"output"`
	Fast    float64   `yaml:"fast"`
}

// Parse reads and checks a table.
func Parse(text []byte) (Table, error) {
	var table Table
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&table); errors.Is(err, io.EOF) {
		return table, errors.New("the price file is empty")
	} else if err != nil {
		return table, err
	}
	valid := func(prices ...*float64) bool {
		return !slices.ContainsFunc(prices, func(p *float64) bool { return p != nil && (!(*p >= 0) || math.IsInf(*p, 0)) })
	}
	if !valid(&table.WebSearch, &table.USOnly) {
		return table, errors.New("web_search and us_only cannot be negative")
	}
	for _, model := range slices.Sorted(maps.Keys(table.Models)) {
		for _, r := range table.Models[model] {
			if r.Input == nil || r.Output == nil || !valid(r.Input, r.Write5m, r.Write1h, r.Read, r.Output, &r.Fast) {
				return table, fmt.Errorf("each rate of %s needs input and output, and no price can be negative", model)
			}
		}
	}
	return table, nil
}

// Row is one rate as the store keeps it, with nothing left out.
type Row struct {
	Model     string  `json:"model"`
	Since     int64   `json:"since"`
	Over      uint64  `json:"over"`
	Input     float64 `json:"input"`
	Write5m   float64 `json:"write_5m"`
	Write1h   float64 `json:"write_1h"`
	Read      float64 `json:"read"`
	Output    float64 `json:"output"`
	Fast      float64 `json:"fast"`
	WebSearch float64 `json:"web_search"`
	USOnly    float64 `json:"us_only"`
	Baseline  bool    `json:"baseline"`
	Custom    bool    `json:"custom"`
}

// Rows returns the built-in rates with a user's table over them. A model in that table replaces all its built-in rates.
func Rows(custom Table) []Row {
	base, _ := Parse(BuiltIn) // a test reads it
	models, own := maps.Clone(base.Models), map[string]bool{}
	for _, model := range slices.Sorted(maps.Keys(custom.Models)) {
		models[Key(model)], own[Key(model)] = custom.Models[model], true
	}
	var rows []Row
	for _, model := range slices.Sorted(maps.Keys(models)) {
		for _, r := range models[model] {
			rows = append(rows, Row{
				Model: model, Since: max(r.Since.Unix(), 0), Over: r.Over, Input: *r.Input, Output: *r.Output, Fast: cmp.Or(r.Fast, 1),
				Write5m: *cmp.Or(r.Write5m, r.Input), Write1h: *cmp.Or(r.Write1h, r.Write5m, r.Input), Read: *cmp.Or(r.Read, r.Input),
				WebSearch: cmp.Or(custom.WebSearch, base.WebSearch), USOnly: cmp.Or(custom.USOnly, base.USOnly),
				Baseline: model == Key(cmp.Or(custom.Baseline, base.Baseline)), Custom: own[model],
			})
		}
	}
	return rows
}

var (
	vendor      = regexp.MustCompile(`^(?:.*/)?(?:[a-z-]+\.)?(?:anthropic\.)?(claude-)`)
	decorations = regexp.MustCompile(`(?:[-@]\d{8}|-\d{4}-\d\d-\d\d|-latest)?(?:-v\d+(?::\d+)?)?(?:@\d{8})?(?:\[1m\])?$`)
)

// Key strips what providers add to a model's name. Prices are matched on it exactly,
// since a prefix would price claude-opus-5-5 as claude-opus-5.
func Key(model string) string {
	key := vendor.ReplaceAllString(strings.ToLower(strings.TrimSpace(model)), "$1")
	if !strings.HasPrefix(key, "claude-") { // other makers price each dated release on its own
		return key
	}
	return strings.TrimSuffix(strings.ReplaceAll(decorations.ReplaceAllString(key, ""), ".", "-"), "-0")
}
