// Package loopback takes a host's name or address, and says whether traffic to it stays on this machine.
package loopback

import (
	"net"
	"strings"
)

// Is reports whether a host is this machine's loopback.
func Is(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
