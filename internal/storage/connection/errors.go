package connection

import (
	"errors"
	"net"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// ErrUnsuitable means that the server, as it is, cannot hold the store.
var ErrUnsuitable = errors.New("this ClickHouse cannot be used")

// ClickHouse's error codes.
const (
	CodeUnknownTable       = 60
	CodeSyntaxError        = 62
	CodeCannotWrite        = 75
	CodeUnknownDatabase    = 81
	CodeTimeout            = 159
	CodeQueryIDInUse       = 216
	CodeNoSuchPart         = 232
	CodeMemoryLimit        = 241
	CodeReplicaReadOnly    = 242
	CodeNotEnoughSpace     = 243
	CodeQuorumPending      = 286
	CodeReplicaLags        = 289
	CodeConstraintViolated = 452
	CodeAccessDenied       = 497
	CodeBadLogin           = 516
)

// HasCode reports whether an error is ClickHouse's own, with one of these codes.
func HasCode(err error, codes ...int32) bool {
	exception, found := errors.AsType[*clickhouse.Exception](err)
	return found && slices.Contains(codes, exception.Code)
}

// IsUnreachable reports whether an error means that a server is down or out of reach.
func IsUnreachable(err error) bool {
	_, found := errors.AsType[*net.OpError](err)
	return found
}
