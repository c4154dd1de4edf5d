// Package embedded gives a client all that it must know to reach the embedded engine.
// It stands apart from the package engine, so that a component can use an engine without linking one.
package embedded

// The engine's logins.
const (
	// Writer may do anything.
	Writer = "writer"
	// Reader can only select from Database.
	Reader = "reader"
	// Viewer can only select from the views without content.
	Viewer = "viewer"
)

const (
	// Database holds the store. It is the default on an external server too.
	Database = "toolspan"
	// ViewerSuffix follows a store's database in the name of the one that has the same views without their content.
	ViewerSuffix = "_viewer"
)

// InsertFloor is the number of free bytes on its disk below which the engine refuses new data, so that there is still room to delete.
const InsertFloor = 64 << 20

// SpillFloor is the number of free bytes below which a reader's query may not spill to the disk, so that it never stops inserts.
const SpillFloor = 8 * InsertFloor

// OutwardFunctions are the ordinary functions that reach a file or a host.
// Neither grants nor read-only mode stop them in this engine.
var OutwardFunctions = []string{"file", "catboostEvaluate", "hasColumnInTable"}

// Dialler is the way to a running engine.
type Dialler interface {
	// Addr returns the address of the native protocol. It can change when the engine is restarted.
	Addr() string
	// Password returns the password of one of the logins.
	Password(login string) string
}

// Provider is a Collector extension that runs an engine.
type Provider interface {
	// Dialler is valid once the extension has started.
	Dialler() Dialler
	// CheckFiles returns an error once the engine's folder has been deleted. It may still take inserts, but they are not kept.
	CheckFiles() error
}
