package redact

// class is a set of bytes.
type class uint16

const (
	classLower class = 1 << iota
	classUpper
	classDigit
	classHex
	classDash    // - and _
	classDot     // .
	classPadding // + / =
	classSpace   // space and tab
	classBreak   // line ends
	classQuote
	classTrigger // a byte at which a rule other than a shape begins

	classAlnum  = classLower | classUpper | classDigit
	classWord   = classAlnum | classDash
	className   = classWord | classDot
	classBase64 = classAlnum | classPadding
	classToken  = className | classPadding
)

var classes = func() (table [256]class) {
	for set, members := range map[class]string{
		classLower: "abcdefghijklmnopqrstuvwxyz", classUpper: "ABCDEFGHIJKLMNOPQRSTUVWXYZ", classDigit: "0123456789",
		classHex: "0123456789abcdefABCDEF", classDash: "-_", classDot: ".", classPadding: "+/=", classSpace: " \t",
		classBreak: "\r\n", classQuote: "\"'`", classTrigger: `:=-\%@[` + "\x1b",
	} {
		for _, b := range []byte(members) {
			table[b] |= set
		}
	}
	return table
}()

// is reports whether s has a byte of the set at i, which may be out of range.
func is(s string, i int, set class) bool { return i >= 0 && i < len(s) && classes[s[i]]&set != 0 }

// span returns the end of the run of set's bytes that starts at i.
func span(s string, i int, set class) int {
	for i < len(s) && classes[s[i]]&set != 0 {
		i++
	}
	return i
}

// spanBack returns the start, no earlier than floor, of the run of set's bytes that ends at i.
func spanBack(s string, i, floor int, set class) int {
	for i > max(floor, 0) && classes[s[i-1]]&set != 0 {
		i--
	}
	return i
}

// classesOf returns every class that s has a byte of.
func classesOf(s string) (seen class) {
	for i := range len(s) {
		seen |= classes[s[i]]
	}
	return seen
}
