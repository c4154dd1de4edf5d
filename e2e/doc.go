// Package e2e tests the real binary as users run it, with real MCP peers and real ClickHouse.
// Tests whose peers come from conda-forge have the build tag conda.
package e2e
