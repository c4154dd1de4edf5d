package store

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

// sweep is one table's part in a removal.
type sweep struct {
	what, table, where string
	// update is what to set. Without it, the rows are deleted.
	update string
	// counted narrows the rows to those that a view shows.
	counted string
}

func sweeps(keys map[uint64]time.Time) (all []sweep) {
	named := map[time.Time][]string{}
	for key, until := range keys {
		switch before := "time < " + Time(until); key {
		case everything:
			all = append(all,
				sweep{what: "spans", table: "spans", where: before, counted: "NOT synthetic"}, sweep{what: "events", table: "logs", where: before},
				sweep{what: "model calls", table: "usage", where: before}, sweep{what: "agent runs", table: "runs", where: before + " AND last_active < " + Time(until)},
				sweep{what: "definition changes", table: "findings", where: before + " AND change_id != ''"}, sweep{table: "pulses", where: before},
				sweep{table: "tool_hours", where: "hour < " + Time(until)}, sweep{table: "server_hours", where: "hour < " + Time(until)},
				sweep{table: "caller_hours", where: "hour < " + Time(until)},
				// The listings are the baseline of later changes, so only who saw them goes.
				sweep{table: "listings", where: before + " AND session != ''", update: "session = ''"})
		case allContent:
			all = append(all, contentSweeps(before)...)
		default:
			named[until] = append(named[until], fmt.Sprint(key))
		}
	}
	for until, list := range named {
		in := " IN (" + strings.Join(list, ", ") + ")"
		user, session := "xxh3(concat('"+userKey+"', user))"+in, "xxh3(concat('"+sessionKey+"', session))"+in
		who, before := user+" OR "+session, ") AND time < "+Time(until)
		all = append(all,
			sweep{what: "spans", table: "spans", where: "(" + who + " OR span_id" + in + before, counted: "NOT synthetic"},
			sweep{what: "events", table: "logs", where: "(" + who + before}, sweep{what: "agent runs", table: "runs", where: who},
			sweep{what: "model calls", table: "usage", where: "(" + user + " OR " + strings.Replace(session, "session))", `splitByChar('\x1f', origin)[2]))`, 1) + before},
			sweep{table: "pulses", where: "(" + user + before}, sweep{table: "caller_hours", where: who},
			sweep{table: "listings", where: "(" + who + before, update: "user = if(user = '', '', hex(xxh3(user))), session = ''"})
	}
	return all
}

// projectName is mcpspan.ProjectName in SQL.
func projectName(path string) string { return "extract(" + path + `, '([^/\\\\]*)[/\\\\]*$')` }

func contentSweeps(before string) []sweep {
	isContent := fmt.Sprintf("(key != '%s' AND (key IN %s OR arrayExists(prefix -> startsWith(key, prefix), %s)))", mcpspan.Prompt, QuoteAll(mcpspan.ContentKeys), QuoteAll(mcpspan.ContentPrefixes))
	isPath := `match(%s, '[/\\\\]')`
	holds := "(arrayExists(key -> " + isContent + ", JSONExtractKeys(attributes)) OR " + fmt.Sprintf(isPath, "JSONExtractString(attributes, '"+mcpspan.Project+"')") + ")"
	strip := fmt.Sprintf("attributes = toJSONString(mapApply((key, value) -> (key, if(key = '%s', %s, value)), mapFilter((key, value) -> NOT %s, JSONExtract(attributes, 'Map(String, String)'))))",
		mcpspan.Project, projectName("value"), isContent)
	const facts = `splitByChar('\x1f', origin)`
	isMessage := fmt.Sprintf("(type IN %s OR severity_number >= 17 AND type NOT IN ('%s', '%s'))", QuoteAll(mcpspan.MessageEvents), mcpspan.EventStderr, mcpspan.EventStdout)
	inName := "(position(method, 'resources/') > 0 AND name != method AND NOT synthetic)"
	return []sweep{
		{what: "spans", table: "spans", where: before + " AND (content_size > 0 OR events != '' OR " + inName + " OR " + holds + ")", counted: "NOT synthetic",
			update: "arguments = '', result = '', content_size = 0, events = '', name = if(" + inName + ", method, name), " + strip},
		{what: "events", table: "logs", where: before + " AND (body != '' AND NOT " + isMessage + " OR length(body) > 512 OR " + holds + ")",
			update: "body = if(" + isMessage + ", leftUTF8(body, 128), ''), " + strip},
		{table: "usage", where: before + " AND " + fmt.Sprintf(isPath, facts+"[3]"),
			update: `origin = arrayStringConcat(arrayMap((fact, place) -> if(place = 3, ` + projectName("fact") + ", fact), " + facts + ", arrayEnumerate(" + facts + `)), '\x1f')`},
	}
}

func (s *Store) dropDays(ctx context.Context, until time.Time, tables ...string) error {
	for _, table := range tables {
		var days []string
		if err := s.scan(ctx, fmt.Sprintf("SELECT groupUniqArray(_partition_id) FROM %s WHERE time < %s", table, Time(until.Truncate(24*time.Hour))), &days); err != nil {
			return err
		}
		for _, day := range days {
			if err := s.exec(ctx, fmt.Sprintf("ALTER TABLE %s DROP PARTITION ID %s SETTINGS max_partition_size_to_drop = 0", table, Quote(day))); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Store) sweep(ctx context.Context, table string, w sweep) error {
	var found uint64
	if err := s.scan(ctx, fmt.Sprintf("SELECT count() FROM (SELECT 1 FROM %s WHERE %s LIMIT 1)", table, w.where), &found); err != nil || found == 0 {
		return err
	}
	if w.update != "" {
		return s.exec(ctx, fmt.Sprintf("ALTER TABLE %s UPDATE %s WHERE %s", table, w.update, w.where))
	}
	// Rows that together make one are brought together first, or the part that names no one would stay.
	if w.table == "usage" || w.table == "runs" {
		if err := s.exec(ctx, "OPTIMIZE TABLE "+table+" FINAL"); err != nil {
			return err
		}
	}
	return s.exec(ctx, fmt.Sprintf("ALTER TABLE %s DELETE WHERE %s", table, w.where))
}
