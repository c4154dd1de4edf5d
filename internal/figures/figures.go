// Package figures defines each headline figure once, as SQL on the view calls,
// so that the commands and the dashboards cannot disagree.
package figures

import (
	"fmt"
	"strings"

	"github.com/toolspan/toolspan/internal/mcpspan"
)

// ToolCalls selects what the headline figures cover.
const ToolCalls = "method = '" + mcpspan.ToolsCall + "'"

// Failed selects the calls that count against the success rate.
var Failed = func() string {
	var quoted []string
	for _, outcome := range mcpspan.Failures {
		quoted = append(quoted, "'"+string(outcome)+"'")
	}
	return "outcome IN (" + strings.Join(quoted, ", ") + ")"
}()

// FailurePercent leaves out the calls whose outcome is not known. It is NULL if that is all of them.
var FailurePercent = fmt.Sprintf("100 * countIf(%[1]s) / nullIf(countIf(outcome = 'ok' OR %[1]s), 0)", Failed)

// Percentile returns the latency that the given percentage of calls did not exceed: always one that was
// measured (the nearest rank). The small subtraction keeps ClickHouse from taking the next rank up.
func Percentile(percent int) string {
	return fmt.Sprintf("quantileExactOrNull(%g - 1e-12)(duration_ms)", float64(percent)/100)
}

// PerTool returns a query for each tool's calls, failures and latency, among the calls that a condition selects.
func PerTool(condition string) string {
	return fmt.Sprintf(`SELECT server, tool, count() AS calls, countIf(%s) AS failures, round(%s, 2) AS failure_pct,
  round(%s, 3) AS p50_ms, round(%s, 3) AS p95_ms, round(%s, 3) AS p99_ms, round(max(duration_ms), 3) AS max_ms
FROM calls AS c
WHERE %s AND %s
GROUP BY server, tool
ORDER BY count() DESC, server, tool`, Failed, FailurePercent, Percentile(50), Percentile(95), Percentile(99), ToolCalls, condition)
}
