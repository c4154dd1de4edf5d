package query

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/toolspan/toolspan/internal/storage/literal"
)

// searched is the text that the index by_word covers.
const searched = "concat(arguments, ' ', result, ' ', error_message)"

// Search returns a condition on calls: each of the words is in the error message or, with content, in the arguments or the result.
func Search(words string, content bool) string {
	text := "error_message"
	if content {
		text = searched
	}
	conditions := []string{"true"}
	for word := range strings.FieldsFuncSeq(words, unicode.IsSpace) {
		conditions = append(conditions, "positionCaseInsensitiveUTF8("+text+", "+literal.String(word)+") > 0")
	}
	return strings.Join(conditions, " AND ")
}

// SearchWhole adds to Search what lets an index skip most calls: each run of ASCII letters and digits must stand as a whole word.
func SearchWhole(words string) string {
	conditions := []string{Search(words, true)}
	for _, word := range wholeWord.FindAllString(strings.ToLower(words), 8) {
		if strings.ContainsFunc(word, func(r rune) bool { return r > unicode.MaxASCII }) {
			continue
		}
		var either []string
		for _, escape := range []string{"", "n", "t"} { // in JSON, a line break or a tab ends in a letter
			either = append(either, "hasToken(lower("+searched+"), "+literal.String(escape+word)+")")
		}
		conditions = append(conditions, "("+strings.Join(either, " OR ")+")")
	}
	return strings.Join(conditions, " AND ")
}

// wholeWord is a token as ClickHouse sees one.
var wholeWord = regexp.MustCompile(`[a-z0-9[:^ascii:]]+`)
