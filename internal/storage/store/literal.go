package store

import (
	"fmt"
	"strings"
	"time"
)

// Quote returns text as an SQL string. All but the plainest bytes are escaped, so that no driver,
// template or macro on the way can take any of it for syntax.
func Quote(text string) string {
	var out strings.Builder
	out.WriteByte('\'')
	for _, b := range []byte(text) {
		if b >= 'a' && b <= 'z' || b >= 'A' && b <= 'Z' || b >= '0' && b <= '9' || strings.IndexByte(" _-./", b) >= 0 {
			out.WriteByte(b)
		} else {
			fmt.Fprintf(&out, `\x%02x`, b)
		}
	}
	return out.String() + "'"
}

// Time returns a time as SQL, within the range that the store holds.
func Time(t time.Time) string {
	var nanos int64
	if t.After(latest.AsTime()) {
		nanos = latest.AsTime().UnixNano() + 1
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

func between(from, to time.Time) string { return "time BETWEEN " + Time(from) + " AND " + Time(to) }

// QuoteAll returns texts as an SQL array.
func QuoteAll(texts []string) string {
	if len(texts) == 0 {
		return "emptyArrayString()"
	}
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = Quote(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

func identifier(name string) string { return "`" + strings.Trim(Quote(name), "'") + "`" }
