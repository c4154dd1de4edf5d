package pack

import (
	"fmt"

	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/plog"
)

// Logs returns log records as one spool record, or nothing if there are none. It is OTLP in protobuf, and then the format.
func Logs(logs plog.Logs) ([]byte, error) {
	if logs.LogRecordCount() == 0 {
		return nil, nil
	}
	encoded, err := new(plog.ProtoMarshaler).MarshalLogs(logs)
	if err != nil {
		return nil, err
	}
	return append(encoded, format), nil
}

// ReadLogs returns as one batch the log records in spool records of this or any earlier format. Every error is permanent.
func ReadLogs(records [][]byte) (plog.Logs, error) {
	all := plog.NewLogs()
	for _, record := range records {
		logs, err := readLogs(record)
		if err != nil {
			return plog.Logs{}, consumererror.NewPermanent(fmt.Errorf("reading spooled log records: %w", err))
		}
		logs.ResourceLogs().MoveAndAppendTo(all.ResourceLogs())
	}
	return all, nil
}

func readLogs(record []byte) (plog.Logs, error) {
	if len(record) == 0 {
		return plog.Logs{}, errDamaged
	}
	encoded, tag := record[:len(record)-1], record[len(record)-1]
	if tag != format && tag != format1LogsTag {
		return plog.Logs{}, fmt.Errorf("this release does not know their format, %d", tag)
	}
	logs, err := new(plog.ProtoUnmarshaler).UnmarshalLogs(encoded)
	if err != nil {
		return plog.Logs{}, errDamaged
	}
	if tag == format1LogsTag {
		markFormat1Logs(logs)
	}
	return logs, nil
}
