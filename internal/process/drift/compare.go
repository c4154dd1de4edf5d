package drift

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/toolspan/toolspan/internal/base/terminal"
	"github.com/toolspan/toolspan/internal/model/mcpspan"
)

// The severities, from the least.
const (
	Info       = "info"
	Breaking   = "breaking"
	Suspicious = "suspicious"
)

// Verdict is what a change amounts to.
type Verdict struct {
	Severity string
	// Reasons say why it is more than Info.
	Reasons []string
	// Diff has a line for each field: "- path: old" and "+ path: new".
	Diff string
}

type object = map[string]any

// Compare grades the change between two canonical definitions, either of which may be empty.
// An address that one of the siblings already names is not new.
func Compare(kind, before, after string, siblings ...string) Verdict {
	var was, is object
	_ = json.Unmarshal([]byte(before), &was) // empty gives nil
	_ = json.Unmarshal([]byte(after), &is)
	var lines []string
	diff(&lines, "", orEmpty(was), orEmpty(is))
	verdict := Verdict{Severity: Info, Diff: strings.Join(lines, "\n")}
	if verdict.Reasons = breaks(kind, was, is); len(verdict.Reasons) > 0 {
		verdict.Severity = Breaking
	}
	if suspicions := suspect(was, is, strings.Join(siblings, " ")); len(suspicions) > 0 {
		verdict.Severity, verdict.Reasons = Suspicious, append(suspicions, verdict.Reasons...)
	}
	for i, reason := range verdict.Reasons {
		verdict.Reasons[i] = reveal(reason)
	}
	return verdict
}

func orEmpty(o object) object {
	if o == nil {
		return object{}
	}
	return o
}

func diff(lines *[]string, path string, was, is any) {
	before, wasObject := was.(object)
	after, isObject := is.(object)
	if wasObject && isObject {
		for _, key := range slices.Compact(slices.Sorted(slices.Values(append(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))...)))) {
			diff(lines, join(path, key), before[key], after[key])
		}
		return
	}
	if mcpspan.Encode(was) == mcpspan.Encode(is) {
		return
	}
	if was != nil {
		*lines = append(*lines, reveal(fmt.Sprintf("- %s: %s", path, mcpspan.Encode(was))))
	}
	if is != nil {
		*lines = append(*lines, reveal(fmt.Sprintf("+ %s: %s", path, mcpspan.Encode(is))))
	}
}

func join(path, key string) string { return strings.TrimPrefix(path+"."+key, ".") }

// reveal spells out the characters that a reader would not see.
func reveal(text string) string {
	var out strings.Builder
	for _, r := range text {
		if invisible(r) || terminal.Hidden(r) {
			fmt.Fprintf(&out, "<U+%04X>", r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
