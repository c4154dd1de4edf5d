package web

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html/template"
	"math"
	"reflect"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/tidwall/gjson"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/ui/units"
)

var functions = template.FuncMap{
	"count": numeric(units.Count), "short": numeric(units.Short), "ms": numeric(units.Millis), "pct": numeric(units.Percent), "usd": numeric(units.Dollars),
	"bytes": numeric(func(n float64) string { return humanize.Bytes(uint64(n)) }),
	"share": func(part, whole any) float64 { return math.Min(100*number(part)/math.Max(number(whole), 1e-9), 100) },
	"above": func(value any, limit float64) bool { return number(value) > limit },
	"clock": timeOfDay, "ago": humanize.Time, "stamp": func(t time.Time) string { return t.Format(time.RFC3339Nano) },
	"input": func(t time.Time) string { return t.Format("2006-01-02T15:04:05") },
	"tone":  tone, "pretty": pretty, "readable": readable, "diffLines": diffLines, "name": mcpspan.ProjectName, "join": strings.Join,
	"brief":   func(id string) string { return string([]rune(id)[:min(len([]rune(id)), 8)]) },
	"list":    func(items ...string) []string { return items },
	"with2":   func(page, item any) any { return struct{ Page, Item any }{page, item} },
	"minus":   func(from float64, value any) float64 { return from - number(value) },
	"spelled": func(word string) string { return strings.NewReplacer("_", " ", ".", " ").Replace(word) },
}

// number reads any number, or a pointer to one. Nil is NaN.
func number(value any) float64 {
	if v := reflect.Indirect(reflect.ValueOf(value)); v.IsValid() && v.CanConvert(reflect.TypeFor[float64]()) {
		return v.Convert(reflect.TypeFor[float64]()).Float()
	}
	return math.NaN()
}

func numeric(format func(float64) string) func(any) string {
	return func(value any) string {
		if n := number(value); !math.IsNaN(n) {
			return format(n)
		}
		return "–"
	}
}

// timeOfDay gives the date too, unless it is today's.
func timeOfDay(t time.Time) string {
	switch now := time.Now().In(t.Location()); {
	case t.Year() != now.Year():
		return t.Format("2 Jan 2006 15:04:05")
	case t.YearDay() != now.YearDay():
		return t.Format("2 Jan 15:04:05")
	}
	return t.Format(time.TimeOnly)
}

// tone returns the class that colours an outcome, a status or a severity.
func tone(word string) string {
	switch word {
	case "ok", "completed", "DONE", "up", "added":
		return "good"
	case "pending", "running":
		return "busy"
	case "stale", "breaking", "input_required", "DONE_WITH_CONCERNS", "NEEDS_CONTEXT", "refused", "silent":
		return "warn"
	case "suspicious", "failed", "failing", "BLOCKED", "abandoned", "lost":
		return "bad"
	}
	if mcpspan.Outcome(word).Failed() {
		return "bad"
	}
	return "plain"
}

func pretty(text string) string {
	var out bytes.Buffer
	// Indenting what is nested very deeply would multiply its size.
	if json.Indent(&out, []byte(text), "", "  ") != nil || out.Len() > 8*len(text)+4096 {
		return text
	}
	return out.String()
}

// readable returns the text of a result that is only text, and otherwise its JSON.
func readable(result string) string {
	blocks := gjson.Get(result, "content")
	if strings.HasPrefix(result, "[") {
		blocks = gjson.Parse(result)
	}
	var texts []string
	for _, block := range blocks.Array() {
		if block.Get("type").Str != "text" || gjson.Get(result, "structuredContent").Exists() {
			return pretty(result)
		}
		texts = append(texts, pretty(block.Get("text").Str))
	}
	if len(texts) == 0 {
		return pretty(result)
	}
	return strings.Join(texts, "\n")
}

// diffLine is a line of a diff. Same and Tail are what it shares with its counterpart.
type diffLine struct{ Class, Same, Changed, Tail string }

func diffLines(diff string) (lines []diffLine) {
	for line := range strings.SplitSeq(diff, "\n") {
		lines = append(lines, diffLine{Class: map[string]string{"-": "removed", "+": "added"}[line[:min(len(line), 1)]], Same: line})
		if n := len(lines); n >= 2 && lines[n-1].Class == "added" && lines[n-2].Class == "removed" {
			markChange(&lines[n-2], &lines[n-1])
		}
	}
	return lines
}

func markChange(old, now *diffLine) {
	a, b := []rune(old.Same), []rune(now.Same)
	head, tail := 1, 0
	for head < min(len(a), len(b)) && a[head] == b[head] {
		head++
	}
	for tail < min(len(a), len(b))-head && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	if !strings.Contains(string(a[:head]), ": ") {
		return // they are different fields
	}
	for line, text := range map[*diffLine][]rune{old: a, now: b} {
		line.Same, line.Changed, line.Tail = string(text[:head]), string(text[head:len(text)-tail]), string(text[len(text)-tail:])
		if head > 400 {
			line.Same = fmt.Sprintf("%s … %s", string(text[:120]), string(text[head-120:head]))
		}
	}
}
