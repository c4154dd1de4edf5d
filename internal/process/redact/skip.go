package redact

import "unicode/utf8"

// longWord is the least length of a word that may be part of a blob.
const longWord = 20

// A byte's place is its position in a word, counted from 1, or 0 outside any word. These bits each stand for one place.
const (
	outsideWord = 1 << iota
	firstInWord
	secondInWord
)

// stops[before][b] holds the places at which the byte b, following the byte before, could be the start of a match.
// inWord is all ones for letters and digits and zero for the rest, so that an AND with it resets the place without a branch.
var stops, inWord = func() (stops [256][256]uint8, inWord [256]uint8) {
	for b := range 256 {
		if classes[b]&classAlnum != 0 {
			inWord[b] = 0xff
		}
		for before := range 256 {
			if classes[b]&classTrigger != 0 {
				stops[before][b] |= outsideWord
			}
			if startsCard(byte(b)) {
				stops[before][b] |= firstInWord
			}
			if before < utf8.RuneSelf && b < utf8.RuneSelf && firstPairs[before][b] {
				stops[before][b] |= secondInWord
			}
		}
	}
	return stops, inWord
}()

// skip passes over the text from i that no rule could match, and returns where the next word or punctuation of interest begins.
// It has no branch for the end of a word, which a processor cannot predict, and so is several times faster than a loop over words.
func skip(s string, i int) int {
	var place, before uint8
	for ; i < len(s); i++ {
		b := s[i]
		place = (place + 1) & inWord[b]
		// The place never passes longWord. The "&31" only tells the compiler so, which spares a check of the shift.
		if uint32(stops[before][b])>>(place&31)&1 != 0 || place == longWord {
			return i - int(max(place, 1)) + 1
		}
		before = b
	}
	return i - int(place)
}
