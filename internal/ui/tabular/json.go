package tabular

import (
	"bufio"
	"strings"
)

// jsonArray writes one array, with an object for each row on a line of its own. The members keep the columns' order.
type jsonArray struct {
	out          *bufio.Writer
	encodedNames []string
	hasRows      bool
}

func (j *jsonArray) Columns(names []string) error {
	for _, name := range names {
		j.encodedNames = append(j.encodedNames, encode(name))
	}
	return nil
}

func (j *jsonArray) Row(values []any) error {
	before := "[\n"
	if j.hasRows {
		before = ",\n"
	}
	j.hasRows = true
	members := make([]string, len(values))
	for i, value := range values {
		members[i] = j.encodedNames[i] + ":" + encode(value)
	}
	_, err := j.out.WriteString(before + "{" + strings.Join(members, ",") + "}")
	return err
}

func (j *jsonArray) Close() error {
	ending := "[]\n"
	if j.hasRows {
		ending = "\n]\n"
	}
	_, _ = j.out.WriteString(ending) // Flush reports any error.
	return j.out.Flush()
}
