// Package chart lays out time series for the page's templates, which draw them with HTML and SVG.
package chart

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// Chart is some series over the same buckets: stacked bars, or lines.
type Chart struct {
	Title  string
	Lines  bool
	Format func(float64) string
	// Link returns the address of what a bucket counts.
	Link func(from, to time.Time) string
	// Edges are the buckets' starts, and the last one's end.
	Edges  []time.Time
	Series []*Series

	colours int // how many series have taken the next one
}

// Series has a value for each bucket. NaN is none.
type Series struct {
	Name, Class string
	values      []float64
}

// Even returns the edges of buckets of one width that cover a range.
func Even(from, to time.Time, step time.Duration) (edges []time.Time) {
	seconds := int64(step.Seconds())
	for at := from.Unix() / seconds * seconds; len(edges) == 0 || edges[len(edges)-1].Before(to); at += seconds {
		edges = append(edges, time.Unix(at, 0).In(from.Location()))
	}
	return edges
}

// Days returns the edges of the last so many days, today among them, in now's zone.
func Days(now time.Time, count int) (edges []time.Time) {
	for day := range count + 1 {
		edges = append(edges, time.Date(now.Year(), now.Month(), now.Day()+day-count+1, 0, 0, 0, 0, now.Location()))
	}
	return edges
}

// Add adds to the value of a series in the bucket that holds a time. Class names its colour; the default is the next one.
func (c *Chart) Add(name, class string, at time.Time, value *float64) {
	bucket := 0
	for bucket < len(c.Edges) && !c.Edges[bucket].After(at) {
		bucket++
	}
	if value == nil || bucket == 0 || bucket == len(c.Edges) {
		return
	}
	index := slices.IndexFunc(c.Series, func(s *Series) bool { return s.Name == name })
	if index < 0 {
		if index = len(c.Series); class == "" {
			class = fmt.Sprint("c", c.colours%6)
			c.colours++
		}
		c.Series = append(c.Series, &Series{name, class, slices.Repeat([]float64{math.NaN()}, len(c.Edges)-1)})
	}
	values := c.Series[index].values
	values[bucket-1] = orZero(values[bucket-1]) + *value
}

func orZero(value float64) float64 {
	if math.IsNaN(value) {
		return 0
	}
	return value
}

// top is a round number at or above the highest point.
func (c *Chart) top() float64 {
	var most float64
	for i := range len(c.Edges) - 1 {
		var stack float64
		for _, s := range c.Series {
			if stack += orZero(s.values[i]); c.Lines {
				stack = orZero(s.values[i])
			}
			most = max(most, stack)
		}
	}
	unit := math.Pow(10, math.Floor(math.Log10(cmp.Or(most, 1))))
	for _, round := range []float64{1, 2, 4, 6, 8} {
		if most <= round*unit {
			return round * unit
		}
	}
	return 10 * unit
}

// Top labels the top of the scale.
func (c *Chart) Top() string { return c.Format(c.top()) }

// Column is one bucket.
type Column struct {
	Link, Tip string
	Parts     []Part
}

// Part is one series in a column. Height is in percent.
type Part struct {
	Class  string
	Height float64
}

// Columns returns the buckets.
func (c *Chart) Columns() []Column {
	columns, top := make([]Column, len(c.Edges)-1), c.top()
	for i := range columns {
		tip := []string{c.label(i, true)}
		for _, s := range c.Series {
			if value := s.values[i]; !math.IsNaN(value) {
				tip = append(tip, s.Name+": "+c.Format(value))
				if value > 0 || c.Lines {
					columns[i].Parts = append(columns[i].Parts, Part{s.Class, math.Round(1000*value/top) / 10})
				}
			}
		}
		columns[i].Tip, columns[i].Link = strings.Join(tip, "\n"), c.Link(c.Edges[i], c.Edges[i+1])
	}
	return columns
}

// Path returns a series as an SVG path in a box of 100 by 100. A bucket with no value breaks the line.
func (c *Chart) Path(s *Series) string {
	var path strings.Builder
	top, command := c.top(), "M"
	for i, value := range s.values {
		if math.IsNaN(value) {
			command = "M"
			continue
		}
		// The step of no length makes a dot of a value that stands alone.
		fmt.Fprintf(&path, "%s%.2f %.2fh0", command, 100*(float64(i)+0.5)/float64(len(s.values)), 100-100*value/top)
		command = "L"
	}
	return path.String()
}

// Ticks label the start, the middle and the end.
func (c *Chart) Ticks() []string {
	last := len(c.Edges) - 2
	return []string{c.label(0, false), c.label(last/2, false), c.label(last, false)}
}

func (c *Chart) label(i int, full bool) string {
	at, step, span := c.Edges[i], c.Edges[i+1].Sub(c.Edges[i]), c.Edges[len(c.Edges)-1].Sub(c.Edges[0])
	switch {
	case span > 300*24*time.Hour:
		return at.Format("2 Jan 2006")
	case step >= 23*time.Hour || span > 72*time.Hour && !full:
		return at.Format("2 Jan")
	case step < time.Minute:
		return at.Format(time.TimeOnly)
	case span > 12*time.Hour:
		return at.Format("2 Jan 15:04")
	}
	return at.Format("15:04")
}
