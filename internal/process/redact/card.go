package redact

// The least and the most digits in a card number, and in one of its groups when it is written with spaces or dashes.
const (
	minCardDigits  = 13
	maxCardDigits  = 19
	minGroupDigits = 3
	maxGroupDigits = 6
	// firstGroupDigits is the size of the first group, whoever the issuer is.
	firstGroupDigits = 4
)

// startsCard reports whether any issuer's numbers begin with b.
func startsCard(b byte) bool { return b >= '2' && b <= '6' }

// matchCard returns the end of the longest card number at i, or noMatch.
func matchCard(s string, i int) int {
	if is(s, i-1, classDash) || is(s, i-1, classDot) && is(s, i-2, classDigit) {
		return noMatch // It is part of an id or of a fraction.
	}
	var buffer [maxCardDigits]byte
	digits := buffer[:0]
	found := noMatch
	for start := i; ; {
		end := runEnd(probe(s, start), start, classDigit)
		size := end - start
		grouped := start > i || size == firstGroupDigits
		badGroup := grouped && (size < minGroupDigits || size > maxGroupDigits)
		if badGroup || len(digits)+size > maxCardDigits || is(s, end, classAlnum) {
			return found
		}
		digits = append(digits, s[start:end]...)
		continues := is(s, end, classDash|classDot) && is(s, end+1, classAlnum)
		if !continues && isCard(digits) {
			found = end
		}
		if !grouped || end == len(s) || s[end] != ' ' && s[end] != '-' {
			return found
		}
		start = end + 1
	}
}

// isCard checks the issuer's prefix and length as well as Luhn's digit, which one number in ten passes by chance.
func isCard(digits []byte) bool {
	return len(digits) >= minCardDigits && isIssued(digits) && passesLuhn(digits)
}

func isIssued(digits []byte) bool {
	switch prefix := string(digits[:2]); {
	case prefix[0] == '4': // Visa
		return len(digits) == 13 || len(digits) == 16 || len(digits) == 19
	case prefix == "34", prefix == "37": // American Express
		return len(digits) == 15
	case prefix == "30", prefix == "36", prefix == "38": // Diners Club
		return len(digits) == 14
	case prefix >= "51" && prefix <= "55", prefix >= "22" && prefix <= "27": // Mastercard
		return len(digits) == 16
	case prefix == "35", prefix == "60", prefix == "62", prefix == "64", prefix == "65": // JCB, Discover and UnionPay
		return len(digits) == 16
	}
	return false
}

// passesLuhn doubles every second digit from the right, and checks that all the digits then sum to a multiple of ten.
func passesLuhn(digits []byte) bool {
	sum := 0
	for i, digit := range digits {
		n := int(digit - '0')
		if (len(digits)-i)%2 == 0 {
			n *= 2
		}
		sum += n/10 + n%10
	}
	return sum%10 == 0
}
