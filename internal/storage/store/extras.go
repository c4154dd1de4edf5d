package store

import (
	"cmp"
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/process/drift"
)

// extras are the rows that a batch has for tables other than spans and logs.
type extras struct {
	usage    []*usageRow
	runs     []*runRow
	listings []*listingRow
	pulses   []*pulseRow
}

func (e *extras) addSpan(row *spanRow) {
	resource, span := row.whole.resource, row.whole.span
	if row.billed {
		e.usage = append(e.usage, newUsage(span.Attributes(), row.Start))
	} else if row.Run != "" && attr.Text(span.Attributes(), mcpspan.Operation) == mcpspan.InvokeAgent {
		e.runs = append(e.runs, tracedRun(span.Attributes(), span.TraceID(), row.Start, row.End()))
	}
	if page, found := drift.ReadPage(resource, span); found {
		page.Time = row.Start
		e.listings = append(e.listings, &listingRow{*page, row.SpanID})
	}
}

func (e *extras) addRecord(resource pcommon.Map, record plog.LogRecord) {
	attributes, at := record.Attributes(), recordTime(record)
	switch {
	case attr.Text(attributes, mcpspan.UsageID) != "":
		e.usage = append(e.usage, newUsage(attributes, at.Add(-millis(attributes, "duration_ms"))))
	case record.EventName() == mcpspan.EventRun && attr.Text(attributes, mcpspan.RunID) != "":
		e.runs = append(e.runs, reportedRun(attributes, at)...)
	case record.EventName() == mcpspan.EventHeartbeat:
		sender := attr.Text(attributes, mcpspan.Sender)
		e.pulses = append(e.pulses, &pulseRow{
			at, cmp.Or(attr.Text(attributes, mcpspan.Instance), sender), attr.Text(resource, mcpspan.Host), cmp.Or(sender, attr.Text(attributes, mcpspan.User)), attr.Text(attributes, mcpspan.Report),
		})
	}
}

func (e *extras) write(ctx context.Context, s *Store) error {
	return errors.Join(s.writeUsage(ctx, e.usage), s.writeRuns(ctx, e.runs), s.writeListings(ctx, e.listings), insert(ctx, s, "pulses", pulseColumns, e.pulses))
}

type pulseRow struct {
	time                          time.Time
	collector, host, user, report string
}

var pulseColumns = []column[pulseRow]{
	moment("time", func(r *pulseRow) *time.Time { return &r.time }),
	text("collector", func(r *pulseRow) *string { return &r.collector }),
	text("host", func(r *pulseRow) *string { return &r.host }),
	text("user", func(r *pulseRow) *string { return &r.user }),
	text("report", func(r *pulseRow) *string { return &r.report }),
}
