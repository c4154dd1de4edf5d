// Package rows takes spans and log records as the mcp processor leaves them, and gives the rows of the store's tables.
// It lists each table's columns, and needs no database.
package rows

import (
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/toolspan/toolspan/internal/model/attr"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/storage/table"
)

// Origin is what all the records of one resource and scope share.
type Origin struct {
	Service, ResourceHost, Resource          string
	ScopeName, ScopeVersion, ScopeAttributes string
}

var originColumns = []table.Column[Origin]{
	table.Label("service", func(o *Origin) *string { return &o.Service }),
	table.Label("resource", func(o *Origin) *string { return &o.Resource }),
	table.Label("scope_name", func(o *Origin) *string { return &o.ScopeName }),
	table.Label("scope_version", func(o *Origin) *string { return &o.ScopeVersion }),
	table.Label("scope_attributes", func(o *Origin) *string { return &o.ScopeAttributes }),
}

func newOrigin(resource pcommon.Resource, scope pcommon.InstrumentationScope) Origin {
	scratch := make([]byte, 0, 256)
	return Origin{
		Service:         attr.Text(resource.Attributes(), mcpspan.Service),
		ResourceHost:    attr.Text(resource.Attributes(), mcpspan.Host),
		Resource:        string(appendMap(scratch, resource.Attributes())),
		ScopeName:       scope.Name(),
		ScopeVersion:    scope.Version(),
		ScopeAttributes: string(appendMap(scratch, scope.Attributes())),
	}
}
