package testkit

import (
	"context"
	"net"
	"os"
	"strconv"
	"sync/atomic"
)

var lastPort atomic.Int32

// FreePort counts through ports below the system's own range, so that nothing takes one before its owner does.
// Test programs that run at the same time start far apart.
func FreePort() int {
	for {
		port := 10000 + (os.Getpid()%44*500+int(lastPort.Add(1)))%22000
		if listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:"+strconv.Itoa(port)); err == nil && listener.Close() == nil {
			return port
		}
	}
}
