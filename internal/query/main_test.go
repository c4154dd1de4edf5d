package query

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/query/querytest"
	"github.com/toolspan/toolspan/internal/storage/embedded"
)

// The history that these tests ask about is in the package querytest.
func TestMain(m *testing.M) { querytest.Main(m) }

const awkward = querytest.Awkward

var (
	minute = querytest.Minute
	// theHour holds calls 1 to 12, and the days of bulk hold that server's.
	theHour  = Range{From: minute(0), To: minute(60)}
	bulkDays = Range{From: querytest.BulkStart, To: querytest.BulkStart.AddDate(0, 0, 3)}
)

// newReader has the login that may change no settings, and gives times in UTC.
func newReader(t *testing.T) *Reader {
	t.Parallel()
	return NewReader(querytest.Login(t, embedded.Reader), time.UTC)
}

// answer is what a question has returned.
type answer[Value any] struct {
	value Value
	err   error
}

func ask[Value any](value Value, err error) answer[Value] {
	return answer[Value]{value: value, err: err}
}

// get fails the test unless the question was answered.
func (a answer[Value]) get(t *testing.T) Value {
	t.Helper()
	require.NoError(t, a.err)
	return a.value
}

// rows spells an answer as one line for each struct in it, with the named fields, or else all, between bars.
func (a answer[Value]) rows(t *testing.T, fields ...string) []string {
	t.Helper()
	value := reflect.ValueOf(a.get(t))
	if value.Kind() != reflect.Slice {
		return []string{spellRow(value, fields)}
	}
	lines := []string{}
	for _, row := range value.Seq2() {
		lines = append(lines, spellRow(row, fields))
	}
	return lines
}

func spellRow(row reflect.Value, fields []string) string {
	var cells []string
	for _, name := range fields {
		cells = append(cells, spell(row.FieldByName(name)))
	}
	if len(fields) == 0 {
		for _, field := range reflect.VisibleFields(row.Type()) {
			if !field.Anonymous {
				cells = append(cells, spell(row.FieldByIndex(field.Index)))
			}
		}
	}
	return strings.Join(cells, "|")
}

// spell gives a dash for nil, only the hour and minute of a time, and a short stand-in for the awkward text.
func spell(value reflect.Value) string {
	if value.Kind() == reflect.Pointer && value.IsNil() {
		return "-"
	}
	switch v := reflect.Indirect(value).Interface().(type) {
	case time.Time:
		return v.Format("15:04")
	case float64:
		return strconv.FormatFloat(v, 'g', 6, 64)
	default:
		return strings.ReplaceAll(fmt.Sprint(v), awkward, "AWKWARD")
	}
}

// numbers returns each call's number, which is its minute.
func numbers(calls []Call) []int {
	found := []int{}
	for _, call := range calls {
		found = append(found, int(call.Time.Sub(minute(0)).Round(time.Minute).Minutes()))
	}
	return found
}

// keptTable is a Table that keeps what it is given.
type keptTable struct {
	names []string
	rows  [][]any
}

func (k *keptTable) Columns(names []string) error {
	k.names = names
	return nil
}

func (k *keptTable) Row(values []any) error {
	k.rows = append(k.rows, values)
	return nil
}
