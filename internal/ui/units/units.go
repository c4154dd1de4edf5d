// Package units spells figures for people, the same on the page and in the terminal.
package units

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
)

// Count is a whole number, with its thousands apart.
func Count(n float64) string { return humanize.Comma(int64(math.Round(n))) }

func significant(n float64) string {
	if n >= 100 {
		return strconv.FormatFloat(n, 'f', 0, 64)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(n, 'g', 3, 64), 64)
	return strconv.FormatFloat(math.Round(rounded*100)/100, 'f', -1, 64)
}

// Short is a number to three digits, such as 1.25M.
func Short(n float64) string {
	suffix := ""
	for _, next := range []string{"k", "M", "B", "T"} {
		if n >= 999.5 {
			n, suffix = n/1000, next
		}
	}
	return significant(n) + suffix
}

// Millis is a length of time.
func Millis(ms float64) string {
	switch d := time.Duration(ms * float64(time.Millisecond)).Round(time.Second); {
	case ms < 999.5:
		return significant(ms) + " ms"
	case d < time.Minute:
		return significant(ms/1000) + " s"
	case d < time.Hour:
		return fmt.Sprintf("%d min %d s", d/time.Minute, d%time.Minute/time.Second)
	default:
		return fmt.Sprintf("%d h %d min", d/time.Hour, d%time.Hour/time.Minute)
	}
}

// Percent never rounds to none or all.
func Percent(n float64) string {
	switch {
	case n > 0 && n < 0.1:
		return "<0.1%"
	case n > 99.9 && n < 100:
		return ">99.9%"
	}
	return strconv.FormatFloat(math.Round(n*10)/10, 'f', -1, 64) + "%"
}

// Dollars never rounds to nothing.
func Dollars(n float64) string {
	switch {
	case n > 0 && n < 0.0001:
		return "<$0.0001"
	case n > 0 && n < 0.1:
		return fmt.Sprintf("$%.4f", n)
	}
	return "$" + humanize.FormatFloat("#,###.##", n)
}
