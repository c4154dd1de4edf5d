// Package literal takes Go values and gives them as SQL text, in which recorded text stays text.
package literal

import (
	"fmt"
	"strings"
	"time"
)

// MaxTime is the last time that the store holds. ClickHouse's Date, which names the partitions, ends in 2149.
var MaxTime = time.Date(2149, 1, 1, 0, 0, 0, 0, time.UTC)

// String returns text as an SQL string. All but the plainest bytes are escaped, so that no driver,
// template or macro on the way can take any of it for syntax.
func String(text string) string {
	var out strings.Builder
	out.WriteByte('\'')
	for _, b := range []byte(text) {
		if isPlain(b) {
			out.WriteByte(b)
		} else {
			fmt.Fprintf(&out, `\x%02x`, b)
		}
	}
	out.WriteByte('\'')
	return out.String()
}

func isPlain(b byte) bool {
	return b >= 'a' && b <= 'z' || b >= 'A' && b <= 'Z' || b >= '0' && b <= '9' || strings.IndexByte(" _-./", b) >= 0
}

// Strings returns texts as an SQL array.
func Strings[Text ~string](texts []Text) string {
	if len(texts) == 0 {
		return "emptyArrayString()"
	}
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = String(string(text))
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// Identifier returns the name of a database or a table as SQL.
func Identifier(name string) string { return "`" + strings.Trim(String(name), "'") + "`" }

// Time returns a time as SQL. One outside the range that the store holds is moved to that range's edge.
func Time(t time.Time) string {
	var nanos int64
	if t.After(MaxTime) {
		nanos = MaxTime.UnixNano() + 1
	} else if t.Unix() >= 0 {
		nanos = t.UnixNano()
	}
	number := fmt.Sprintf("toInt64(%d)", nanos)
	// A constant time is sent to other shards as its seconds, and they cannot read back so short a number.
	if nanos < 100_000*int64(time.Second) {
		number = "materialize(" + number + ")"
	}
	return "fromUnixTimestamp64Nano(" + number + ", 'UTC')"
}

// TimeBetween returns a condition that the column time is in a range, both ends included.
func TimeBetween(from, to time.Time) string {
	return "time BETWEEN " + Time(from) + " AND " + Time(to)
}
