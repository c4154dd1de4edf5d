package demo

import (
	"math"
	"math/rand/v2"
	"time"
)

// These are the sample servers.
const (
	ticketsServer   = "tickets"
	warehouseServer = "warehouse"
	filesServer     = "files"
	// brokenServer has no tools, and fails to start.
	brokenServer = "calendar"
	// anyServer stands for all of them, in pickTool.
	anyServer = ""
)

// tool is a sample tool, and how it behaves.
type tool struct {
	server, name, description string
	// query is what it is always asked, and answer what it says when it works.
	query, answer string
	median        time.Duration
	// failureRate is the share of its calls, from 0 to 1, that end with the message failure.
	failureRate float64
	failure     string
	// weight is how often it is called beside the others, up to maxWeight. With 0 it is never called.
	weight int
}

const maxWeight = 10

// The demo stages something particular with each of these.
var (
	searchTool = tool{
		server: ticketsServer, name: "search", description: "Search the tickets.",
		query: "printer offline", answer: "3 tickets: T-1042, T-1077 and T-1103",
		median: 85 * time.Millisecond, weight: 9, failureRate: 0.01, failure: "the search index is being rebuilt",
	}
	createTicketTool = tool{
		server: ticketsServer, name: "create_ticket", description: "Open a ticket.",
		query: "Replace the toner", answer: "Opened T-1120",
		median: 210 * time.Millisecond, weight: 2, failureRate: 0.02, failure: "the project SUPPORT is archived",
	}
	runQueryTool = tool{
		server: warehouseServer, name: "run_query", description: "Run SQL on the warehouse.",
		query: "SELECT region, sum(total) FROM orders GROUP BY 1", answer: "north 48210, south 39980",
		median: 640 * time.Millisecond, weight: 5, failureRate: 0.09, failure: `column "total" does not exist`,
	}
)

var tools = []tool{
	searchTool,
	createTicketTool,
	runQueryTool,
	{
		server: ticketsServer, name: "get_ticket", description: "Read one ticket.",
		query: "T-1042", answer: "T-1042: the printer on floor 2 is offline",
		median: 22 * time.Millisecond, weight: 7, failureRate: 0.04, failure: "no ticket has that id",
	},
	{
		server: ticketsServer, name: "export_all", description: "Export every ticket, with its comments, attachments and history, as CSV.",
		median: 900 * time.Millisecond, weight: 0,
	},
	{
		server: warehouseServer, name: "list_tables", description: "List the tables.",
		query: "sales", answer: "orders, customers, refunds",
		median: 35 * time.Millisecond, weight: 3,
	},
	{
		server: filesServer, name: "read_file", description: "Read a file.",
		query: "notes/harvest.md", answer: "Pears are two weeks late this year.",
		median: 4 * time.Millisecond, weight: 8, failureRate: 0.03, failure: "no such file",
	},
	{
		server: filesServer, name: "write_note", description: "Add a note.",
		query: "Order more crates", answer: "Saved",
		median: 9 * time.Millisecond, weight: 2,
	},
}

// draw decides how one call goes. Its length is log-normal, so that it has the long tail of a real latency.
//
//nolint:gosec // Sample figures need no secrecy.
func (t tool) draw() (took time.Duration, fails bool) {
	const spread = 0.7
	took = time.Duration(float64(t.median) * math.Exp(spread*rand.NormFloat64()))
	return took, rand.Float64() < t.failureRate
}

// pickTool returns one of a server's tools at random, by weight.
//
//nolint:gosec // Sample figures need no secrecy.
func pickTool(server string) tool {
	for {
		candidate := tools[rand.IntN(len(tools))]
		if (server == anyServer || server == candidate.server) && rand.IntN(maxWeight) < candidate.weight {
			return candidate
		}
	}
}
