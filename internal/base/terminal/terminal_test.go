package terminal_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolspan/toolspan/internal/base/terminal"
	"github.com/toolspan/toolspan/internal/base/testkit"
)

func TestEscape(t *testing.T) {
	for text, want := range map[string]string{
		`plain "é" 日本 \`: `plain "é" 日本 \`,
		"\x1b[2J":        `\x1b[2J`,
		"a\r\nb\tc":      `a\r\nb\tc`,
		"\u009b":         `\u009b`,
		"a\u202eb":       `a\u202eb`,
		"a\u2028b":       `a\u2028b`,
		"a\xffb":         "a\uFFFDb",
	} {
		assert.Equal(t, want, terminal.Escape(text))
	}
}

func TestAParagraphKeepsItsLinesAndIndents(t *testing.T) {
	assert.Equal(t, "a\\r\n    b\\a", terminal.Paragraph("a\r\n\tb\a"))
}

func TestEscapedJSONMeansTheSameAndHidesNothing(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("a\"\\\n\x1b\x7f\u009b\u202e\u2066😀"))).Draw(t, "text")
		line, err := json.Marshal(text)
		require.NoError(t, err)
		escaped := terminal.EscapeJSON(string(line))
		assert.False(t, strings.ContainsFunc(escaped, terminal.Hidden))
		assert.JSONEq(t, string(line), escaped)
	})
}

func TestProgressDrawsNothingIntoAPipeOrFile(t *testing.T) {
	var out bytes.Buffer
	bar := terminal.Progress(&out, "Reading", 10)
	require.NoError(t, bar.Add(5))
	require.NoError(t, bar.Finish())
	assert.Empty(t, out.String())
}
