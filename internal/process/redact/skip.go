package redact

// longWord is the least length of a word that may be part of a blob.
const longWord = 20

// stops has, for a byte and the one before it, a bit for each place in a word at which a rule could begin there.
// Place 0 is outside any word. inWord is all ones for letters and digits.
var stops, inWord = func() (stops [256][256]uint8, inWord [256]uint8) {
	for b := range 256 {
		if classes[b]&classAlnum != 0 {
			inWord[b] = 0xff
		}
		for before := range 256 {
			if classes[b]&classTrigger != 0 {
				stops[before][b] |= 1 << 0
			}
			if startsCard(byte(b)) {
				stops[before][b] |= 1 << 1
			}
			if before < 128 && b < 128 && firstPairs[before][b] {
				stops[before][b] |= 1 << 2
			}
		}
	}
	return stops, inWord
}()

func startsCard(b byte) bool { return b >= '2' && b <= '6' }

// skip passes over the text from i that no rule could match, and returns where the next word or mark begins.
// It has no branch for the end of a word, which a processor cannot predict, and so is several times faster than the rules' own loop.
func skip(s string, i int) int {
	var place, before uint8
	for ; i < len(s); i++ {
		b := s[i]
		place = (place + 1) & inWord[b]
		if uint32(stops[before][b])>>(place&31)&1 != 0 || place == longWord {
			return i - int(max(place, 1)) + 1
		}
		before = b
	}
	return i - int(place)
}
