// Package top is the live view in a terminal.
package top

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/rivo/uniseg"
	"golang.org/x/term"

	"github.com/toolspan/toolspan/internal/base/clock"
	"github.com/toolspan/toolspan/internal/base/terminal"
	"github.com/toolspan/toolspan/internal/query"
	"github.com/toolspan/toolspan/internal/query/figures"
	"github.com/toolspan/toolspan/internal/query/overview"
	"github.com/toolspan/toolspan/internal/storage/connection"
	"github.com/toolspan/toolspan/internal/ui/units"
)

const (
	bold, dim, red, yellow, reset = "\x1b[1m", "\x1b[2m", "\x1b[31m", "\x1b[33m", "\x1b[0m"
	enter, leave                  = "\x1b[?1049h\x1b[?25l", "\x1b[?25h\x1b[?1049l"
)

type line struct{ style, text string }

// Run shows the view until q is pressed or ctx ends. Unless out is a terminal, it prints it once.
func Run(ctx context.Context, from *connection.DB, out io.Writer) error {
	if !terminal.Is(out) || !terminal.Is(os.Stdin) {
		lines, err := frame(ctx, from, 100, 50)
		for _, l := range lines {
			fmt.Fprintln(out, l.text)
		}
		return err
	}
	before, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return err
	}
	defer term.Restore(int(os.Stdin.Fd()), before) //nolint:errcheck // nothing more can be done
	fmt.Fprint(out, enter)
	defer fmt.Fprint(out, leave)
	ctx, quit := context.WithCancel(ctx)
	defer quit()
	go func() {
		defer quit()
		for key := []byte{0}; key[0] != 'q' && key[0] != 3 && key[0] != 4; { // or Ctrl-C, or Ctrl-D
			if _, err := os.Stdin.Read(key); err != nil {
				return
			}
		}
	}()
	for ctx.Err() == nil {
		draw(ctx, from, out.(*os.File))
		clock.Pause(ctx, time.Second)
	}
	return nil
}

func draw(ctx context.Context, from *connection.DB, out *os.File) {
	width, height, _ := term.GetSize(int(out.Fd()))
	width, height = max(width, 20), max(height, 5)
	lines, err := frame(ctx, from, width, height)
	if err != nil {
		lines = []line{{red, fit(err.Error(), width)}}
	}
	var screen []string
	for _, l := range lines[:min(len(lines), height)] {
		if os.Getenv("NO_COLOR") != "" {
			l.style = ""
		}
		screen = append(screen, l.style+l.text+reset+"\x1b[K")
	}
	fmt.Fprint(out, "\x1b[H"+strings.Join(screen, "\r\n")+"\x1b[J")
}

// fit escapes text, and cuts or pads it to a number of cells.
func fit(text string, width int) string {
	var out strings.Builder
	used := 0
	for clusters := uniseg.NewGraphemes(terminal.Escape(text)); clusters.Next() && used+clusters.Width() <= width; used += clusters.Width() {
		out.WriteString(clusters.Str())
	}
	return out.String() + strings.Repeat(" ", width-used)
}

func or(value *float64, format func(float64) string) string {
	if value == nil {
		return "-"
	}
	return format(*value)
}

type failure struct {
	Time                                time.Time
	Server, Tool, Outcome, ErrorMessage string
}

func frame(ctx context.Context, from *connection.DB, width, height int) (lines []line, err error) {
	now := time.Now()
	o, err := overview.Read(ctx, from, now)
	if err != nil {
		return nil, err
	}
	tools, toolsErr := query.Select[overview.Traffic](ctx, from, time.Local, figures.PerTool(figures.Between(now.Add(-24*time.Hour), figures.Forever), figures.ToolCalls)+" LIMIT 200")
	failures, err := query.Select[failure](ctx, from, time.Local,
		"SELECT time, server, tool, outcome, error_message FROM calls WHERE failed AND "+figures.ToolCalls+" AND time > now() - 3600 ORDER BY time DESC LIMIT 5")
	add := func(style, format string, args ...any) {
		lines = append(lines, line{style, strings.TrimRight(fit(fmt.Sprintf(format, args...), width-1), " ")})
	}
	add(bold, "toolspan, the last 24 hours: %s calls, %s failed (%s), p50 %s, p95 %s", units.Count(o.Total.Calls), units.Count(o.Total.Failures),
		or(o.Total.FailurePct, units.Percent), or(o.Total.P50Ms, units.Millis), or(o.Total.P95Ms, units.Millis))
	if len(o.Week) > 0 {
		add("", "Today: %s agent runs, %s tokens, %s", units.Count(o.RunsToday), units.Short(o.Today.Tokens()), or(o.Today.CostUSD, units.Dollars))
	}
	add(dim, "%s, q quits", now.Format(time.TimeOnly))
	for _, s := range o.Servers[:min(len(o.Servers), 3)] {
		if s.State == "failing" {
			add(red, "failing  %s  %s", s.Server, slices.Concat([]overview.Line{{}}, s.Output)[len(s.Output)].Description)
		}
	}
	for _, c := range o.Drift[:min(len(o.Drift), 3)] {
		add(yellow, "changed  %s %s (%s)", c.Server, c.Name, c.Severity)
	}
	for _, r := range o.Running[:min(len(o.Running), 4)] {
		add("", "running  %s for %s", strings.TrimSpace(r.Server+" "+r.Tool+r.Agent), units.Millis(float64(now.Sub(r.Time).Milliseconds())))
	}
	const row = "%s %9s %7s %10s %10s %10s"
	nameWidth := min(max(width-53, 12), 60)
	add("", "")
	add(bold, row, fit("TOOL", nameWidth), "CALLS", "FAILED", "P50", "P95", "P99")
	for _, t := range tools[:min(len(tools), max(height-len(lines)-len(failures)-2, 1))] {
		add("", row, fit(t.Server+" "+t.Tool, nameWidth), units.Count(t.Calls), or(t.FailurePct, units.Percent), or(t.P50Ms, units.Millis), or(t.P95Ms, units.Millis), or(t.P99Ms, units.Millis))
	}
	add("", "")
	for _, f := range failures {
		add(red, "%s  %s %s  %s  %s", f.Time.Format(time.TimeOnly), f.Server, f.Tool, f.Outcome, f.ErrorMessage)
	}
	return lines, errors.Join(toolsErr, err)
}
