package demo

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/toolspan/toolspan/sdk/activity"
)

// publishActivity sends the events of a notebook that looks for a tool, fails once, and then draws a chart.
func (s Stage) publishActivity(ctx context.Context) error {
	if err := os.Setenv(activity.URLEnv, "http://"+s.Activity); err != nil {
		return err
	}
	const session = "harvest"
	notebook := activity.New("notebook")
	defer notebook.Close(ctx)
	notebook.Publish("tool_search", activity.Fields{
		"session_id":    session,
		"query":         "yield per orchard",
		"matched_tools": []string{runQueryTool.name},
	})
	notebook.Publish("code_failed", activity.Fields{
		"session_id":  session,
		"description": "Load the yields",
		"code":        "yields = read_csv('yeilds.csv')",
		"success":     false,
		"duration_ms": 48,
		"error":       "Traceback (most recent call last):\n  File \"<cell>\", line 1\nFileNotFoundError: yeilds.csv",
	})
	notebook.Publish("code_executed", activity.Fields{
		"session_id":  session,
		"description": "Plot the yield of each orchard",
		"code":        "yields = read_csv('yields.csv')\nyields.plot.bar()",
		"stdout":      "5 orchards",
		"success":     true,
		"duration_ms": 412,
		"tool_calls": []any{
			object{"tool_name": runQueryTool.name, "args": object{"table": "yields"}, "result": "5 rows", "success": true, "duration_ms": 130},
		},
		"displays": []any{object{"mime_type": "image/svg+xml", "data": yieldChart()}},
		"artifacts": []any{
			object{"name": "yields.csv", "size_bytes": 2048, "mime_type": "text/csv", "download_url": "https://example.com/yields.csv"},
		},
	})
	return nil
}

// yieldChart returns a bar chart in SVG.
func yieldChart() string {
	const margin, barPitch, baseline = 20, 56, 100
	var bars strings.Builder
	for i, height := range []int{38, 62, 54, 88, 71} {
		fmt.Fprintf(&bars, `<rect x="%d" y="%d" width="40" height="%d" fill="#5582e8"/>`, margin+barPitch*i, baseline-height, height)
	}
	return `<svg xmlns="http://www.w3.org/2000/svg" width="304" height="110">` + bars.String() + "</svg>"
}
