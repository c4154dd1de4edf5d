package rows

import (
	"github.com/toolspan/toolspan/internal/storage/table"
)

// Alias is a row of the table aliases: a server's name in a client's config, and the one that it has given itself.
type Alias struct{ Configured, Own string }

// AliasColumns are the table's key.
var AliasColumns = []table.Column[Alias]{
	table.Text("server", func(a *Alias) *string { return &a.Configured }),
	table.Text("alias", func(a *Alias) *string { return &a.Own }),
}
