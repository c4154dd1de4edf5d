package testkit

import (
	"context"
	"net"
	"os"
	"strconv"
	"sync/atomic"
)

// The ports lie below the range that the system hands out, so that nothing else takes one before the test listens on it.
const (
	firstPort = 10000
	portCount = 22000
	// blockSize is how far apart test programs start, so that those that run at the same time do not meet.
	blockSize = 500
)

var portsTried atomic.Int32

// FreePort returns a port on 127.0.0.1 that nothing listens on. It is safe for concurrent use.
func FreePort() int {
	block := os.Getpid() % (portCount / blockSize)
	for {
		tried := int(portsTried.Add(1))
		port := firstPort + (block*blockSize+tried)%portCount
		if isFree(port) {
			return port
		}
	}
}

func isFree(port int) bool {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:"+strconv.Itoa(port))
	if err != nil {
		return false
	}
	return listener.Close() == nil
}
