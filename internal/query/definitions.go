package query

import "context"

// KindTool is the Kind of a tool's definition, and of a change to one.
const KindTool = "tool"

// Definition is a server's current tool, prompt, resource or template.
type Definition struct {
	Server, Kind, Name, Version string
	// Bytes is its size in a model's context.
	Bytes    uint64
	Warnings string
}

// DefinitionUse is a definition with how often it was called. Calls is nil unless it is a tool.
type DefinitionUse struct {
	Definition
	Calls *uint64
}

// Unused reports whether it is a tool that was never called.
func (d DefinitionUse) Unused() bool { return d.Calls != nil && *d.Calls == 0 }

// definitionUses counts the calls in the scope's range, whatever else it selects.
func (s scope) definitionUses(condition string) statement {
	chosen := statement{columns: "*", from: "definitions", where: condition}
	used := statement{columns: "server, tool, " + callsColumn, from: s.toolStats(), where: isToolCall, groupBy: "server, tool"}
	return statement{
		columns: list(
			"d.server AS server", "d.kind AS kind", "d.name AS name", "d.version AS version", "d.bytes AS bytes",
			"if(d.kind = 'tool', used.calls, NULL) AS calls", "d.warnings AS warnings",
		),
		from:    chosen.nested() + " AS d\nGLOBAL LEFT JOIN " + used.nested() + " AS used ON used.server = d.server AND used.tool = d.name",
		orderBy: "server, kind DESC, bytes DESC, name",
	}
}

// Definitions returns some servers' current definitions with all their calls, by server and kind, from the largest on.
func (r *Reader) Definitions(ctx context.Context, server Match) ([]DefinitionUse, error) {
	return readAll[DefinitionUse](ctx, r, Range{}.scope().definitionUses(server.on("server")))
}

// ToolDefinition is a tool's current definition with its JSON.
type ToolDefinition struct {
	Definition
	JSON string
}

// ToolDefinition returns a tool's current definition, or ErrNotFound.
func (r *Reader) ToolDefinition(ctx context.Context, name ToolName) (ToolDefinition, error) {
	return readOne[ToolDefinition](ctx, r, statement{
		columns: "server, kind, name, version, bytes, warnings, definition AS json",
		from:    "definitions",
		where:   and(equals("kind", KindTool), equals("server", name.Server), equals("name", name.Tool)),
	})
}
