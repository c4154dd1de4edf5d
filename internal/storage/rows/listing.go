package rows

import (
	"time"

	"github.com/toolspan/toolspan/internal/process/drift"
	"github.com/toolspan/toolspan/internal/storage/table"
)

// Listing is a row of the table listings: one reply to a list method. Its Items are kept apart, once for each Signature.
type Listing struct {
	drift.Page
	SpanID uint64
}

// ListingColumns are those of the table listings.
var ListingColumns = []table.Column[Listing]{
	table.Text("server", func(l *Listing) *string { return &l.Server }),
	table.Text("kind", func(l *Listing) *string { return &l.Kind }),
	table.Time("time", func(l *Listing) *time.Time { return &l.Time }),
	table.Number("span_id", func(l *Listing) *uint64 { return &l.SpanID }),
	table.Text("session", func(l *Listing) *string { return &l.Session }),
	table.Text("user", func(l *Listing) *string { return &l.User }),
	table.Text("client", func(l *Listing) *string { return &l.Client }),
	table.Text("observer", func(l *Listing) *string { return &l.Observer }),
	table.Text("host", func(l *Listing) *string { return &l.Host }),
	table.Text("server_version", func(l *Listing) *string { return &l.Version }),
	table.Flag("local", func(l *Listing) *bool { return &l.Local }),
	table.Text("cursor", func(l *Listing) *string { return &l.Cursor }),
	table.Text("next", func(l *Listing) *string { return &l.Next }),
	table.Text("signature", func(l *Listing) *string { return &l.Signature }),
}
