package wrap

import (
	"errors"
	"strings"
	"unicode"
)

// batchCommandLine returns the line with which cmd.exe runs a batch file, such as npx.cmd, and takes
// its arguments as text. cmd.exe does not follow the quoting rules of other Windows programs.
func batchCommandLine(script string, args []string) (string, error) {
	var line strings.Builder
	line.WriteString(`cmd.exe /e:ON /v:OFF /d /c ""` + script + `"`)
	for _, arg := range args {
		if strings.ContainsAny(arg, "\r\n\x00") {
			return "", errors.New("an argument of a batch file cannot hold a line break")
		}
		special := func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(`-_./:@+`, r)
		}
		if line.WriteByte(' '); arg != "" && !strings.ContainsFunc(arg, special) {
			line.WriteString(arg)
			continue
		}
		line.WriteByte('"')
		slashes := 0
		for _, r := range arg {
			switch r {
			case '"':
				line.WriteString(strings.Repeat(`\`, slashes) + `"`)
			case '%': // an empty slice of a variable, which keeps %NAME% from being expanded
				line.WriteString("%%cd:~,")
			}
			if slashes++; r != '\\' {
				slashes = 0
			}
			line.WriteRune(r)
		}
		line.WriteString(strings.Repeat(`\`, slashes) + `"`)
	}
	return line.String() + `"`, nil
}
