// Toolspan shows every MCP call: who made it, how long it took, whether it worked and what it cost.
package main

import (
	"os"

	"github.com/toolspan/toolspan/internal/app/cli"
)

func main() { os.Exit(cli.Main()) }
