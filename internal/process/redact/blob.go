package redact

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

const (
	// minBlob is the least length of base64 that is taken for a file.
	minBlob = 256
	// blobSample is how much of it is looked at.
	blobSample = 4 * maxProbe
)

// blob replaces the long run of base64 around i with its type and size.
func (sc *scanner) blob(i int) int {
	s := sc.s
	start := runStart(s, i, sc.copied, classBase64)
	start += strings.LastIndexByte(s[start:i], '=') + 1 // In data=AAAA, the blob begins after the sign.
	end := runEnd(s, i, classBase64)
	sc.notBlob = end
	if end-start < minBlob {
		return noMatch
	}
	data := strings.TrimRight(s[start:end], "=")
	sample := data[:min(len(data), blobSample)]
	// Long text in one case is more likely hexadecimal or a DNA sequence, unless a data URL says otherwise.
	seen := classesOf(sample)
	declared := strings.HasSuffix(s[:start], "base64,")
	if strings.Contains(sample, "=") || seen&classUpper == 0 || seen&classLower == 0 && !declared {
		return noMatch
	}
	size := len(data)
	if mark := cutMark.FindStringSubmatch(probe(s, end)[end:]); mark != nil {
		missing, _ := strconv.Atoi(mark[1])
		size += missing
		end = runEnd(s, end+len(mark[0]), classBase64)
	}
	// Base64 spells each three bytes with four characters.
	head, _ := base64.RawStdEncoding.DecodeString(sample[:len(sample)/4*4])
	mediaType, _, _ := strings.Cut(http.DetectContentType(head), ";")
	return sc.replace(start, end, fmt.Sprintf("[base64 %s, %d bytes]", mediaType, size*3/4))
}
