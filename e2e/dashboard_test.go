package e2e

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

// dashboardChoice is what someone has chosen in Grafana.
type dashboardChoice struct {
	From, To time.Time
	Interval int
	// Chosen holds names by variable. One that is missing is All, but for the method's default.
	Chosen map[string][]string
	Trace  string
}

var conditional = regexp.MustCompile(`\$__conditionalAll\(([^,]*), \$(\w+)\)`)

// Expand does to a query what the ClickHouse plugin does, for the macros and formats that the dashboards use.
func (d dashboardChoice) Expand(sql string) string {
	sql = conditional.ReplaceAllStringFunc(sql, func(macro string) string {
		parts := conditional.FindStringSubmatch(macro)
		names := d.Chosen[parts[2]]
		if len(names) == 0 && parts[2] == "method" {
			names = []string{mcpspan.ToolsCall}
		} else if len(names) == 0 {
			return "1=1"
		}
		var values []string
		for _, name := range names {
			values = append(values, fmt.Sprintf("'x%X'", name))
		}
		return strings.ReplaceAll(parts[1], "${"+parts[2]+":singlequote}", strings.Join(values, ","))
	})
	return strings.NewReplacer(
		"${trace:percentencode}", strings.ReplaceAll(url.QueryEscape(d.Trace), "+", "%20"),
		"$__fromTime", fmt.Sprintf("toDateTime(%d)", d.From.Unix()), "$__toTime", fmt.Sprintf("toDateTime(%d)", d.To.Unix()), "$__interval_s", fmt.Sprint(d.Interval),
		"$__timeInterval(time)", fmt.Sprintf("toStartOfInterval(toDateTime(time), INTERVAL %d second)", d.Interval),
	).Replace(sql)
}
