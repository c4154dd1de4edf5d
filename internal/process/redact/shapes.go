package redact

import (
	"encoding/base64"
	"strings"
	"unicode"
	"unicode/utf8"
)

// shape is a family of secrets that a prefix gives away.
type shape struct {
	rule     string
	prefixes string // separated by spaces
	body     class
	least    int // bytes of body
	// random asks for that many letters and digits in a row, where ordinary names share the prefix.
	random bool
}

// shapes with a longer prefix come before those with a shorter one.
var shapes = []shape{
	{rule: "aws-key", prefixes: "AKIA ASIA ABIA ACCA", body: classUpper | classDigit, least: 16},
	{rule: "google-key", prefixes: "AIza GOCSPX-", body: classWord, least: 24},
	{rule: "google-key", prefixes: "ya29.", body: className, least: 20},
	{rule: "digitalocean-token", prefixes: "dop_v1_ doo_v1_ dor_v1_", body: classAlnum, least: 32},
	{rule: "databricks-token", prefixes: "dapi", body: classHex, least: 32},
	{rule: "vault-token", prefixes: "hvs. hvb.", body: classWord, least: 20},
	{rule: "grafana-token", prefixes: "glsa_ glc_", body: classWord | classPadding, least: 30},
	{rule: "supabase-key", prefixes: "sbp_ sb_secret_", body: classWord, least: 24},
	{rule: "github-token", prefixes: "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", body: classWord, least: 20},
	{rule: "gitlab-token", prefixes: "glpat- gldt- glrt- glptt- gloas- glcbt-", body: className, least: 20},
	{rule: "atlassian-token", prefixes: "ATATT ATCTT ATBB", body: classWord | classPadding, least: 28},
	{rule: "npm-token", prefixes: "npm_", body: classAlnum, least: 30},
	{rule: "pypi-token", prefixes: "pypi-Ag", body: classWord, least: 30},
	{rule: "docker-token", prefixes: "dckr_pat_", body: classWord, least: 20},
	{rule: "slack-token", prefixes: "xoxb- xoxp- xoxa- xoxr- xoxs- xoxc- xoxd- xoxe- xoxe. xapp-", body: classToken, least: 10},
	{rule: "webhook", prefixes: "hooks.slack.com/ discord.com/api/webhooks/ discordapp.com/api/webhooks/", body: classWord | classPadding, least: 24},
	{rule: "linear-key", prefixes: "lin_api_ lin_oauth_", body: classAlnum, least: 30},
	{rule: "notion-token", prefixes: "ntn_ secret_", body: classAlnum, least: 40},
	{rule: "sendgrid-key", prefixes: "SG.", body: className, least: 60},
	{rule: "twilio-key", prefixes: "SK", body: classHex, least: 32},
	{rule: "stripe-key", prefixes: "sk_live_ sk_test_ rk_live_ rk_test_ whsec_", body: classAlnum, least: 10},
	{rule: "square-token", prefixes: "sq0atp- sq0csp-", body: classWord, least: 20},
	{rule: "shopify-token", prefixes: "shpat_ shpss_ shpca_ shppa_", body: classAlnum, least: 30},
	{rule: "anthropic-key", prefixes: "sk-ant-", body: classWord, least: 16},
	{rule: "openrouter-key", prefixes: "sk-or-v1-", body: classWord, least: 20},
	{rule: "openai-key", prefixes: "sk-proj- sk-svcacct- sk-admin-", body: classWord, least: 16},
	{rule: "openai-key", prefixes: "sk-", body: classWord, least: 20, random: true},
	{rule: "huggingface-token", prefixes: "hf_", body: classAlnum, least: 30},
	{rule: "model-key", prefixes: "gsk_ xai- pplx- r8_ tvly- nvapi-", body: classWord, least: 24, random: true},
	{rule: "toolspan-token", prefixes: "tsp_", body: classUpper | classDigit, least: 32},
	{rule: "age-key", prefixes: "AGE-SECRET-KEY-1", body: classAlnum, least: 50},
}

type prefixed struct {
	prefix string
	*shape
}

// byFirstByte and firstPairs let most words be passed over after one look at a table.
var byFirstByte, firstPairs = func() (index [128][]prefixed, pairs [128][128]bool) {
	for i := range shapes {
		for prefix := range strings.FieldsSeq(shapes[i].prefixes) {
			index[prefix[0]] = append(index[prefix[0]], prefixed{prefix, &shapes[i]})
			pairs[prefix[0]][prefix[1]] = true
		}
	}
	for _, prefix := range []string{"ey", "Be", "be", "BE", "Ba", "ba", "BA"} {
		pairs[prefix[0]][prefix[1]] = true
	}
	return index, pairs
}()

// maxProbe bounds every look ahead that may find nothing, which keeps the scan linear.
const maxProbe = 256

// probe returns s up to maxProbe bytes past i.
func probe(s string, i int) string { return s[:min(len(s), i+maxProbe)] }

// matchShape returns the secret that the word at i begins or introduces. Its rule is empty if there is none.
func matchShape(s string, i int) (start, end int, rule string) {
	for _, p := range byFirstByte[s[i]] {
		if !strings.HasPrefix(s[i:], p.prefix) {
			continue
		}
		body := i + len(p.prefix)
		seen := s[body:span(probe(s, body), body, p.body)]
		if len(seen) >= p.least && (!p.random || longestRun(seen) >= p.least) {
			return i, trimDots(s, span(s, body, p.body)), p.rule
		}
	}
	switch word := s[i:span(probe(s, i), i, classAlnum)]; {
	case strings.HasPrefix(word, "eyJ"):
		// Base64 of any JSON object starts so; a token goes on, after a dot, with a second part.
		head := span(s[:min(len(s), i+16*maxProbe)], i, classWord)
		if head-i >= 12 && is(s, head, classDot) && (is(s, head+1, classWord) || is(s, head+2, classWord)) {
			return i, trimDots(s, span(s, i, className)), "jwt"
		}
	case strings.EqualFold(word, "bearer"):
		if start, end = argument(s, i+len(word)); looksRandom(s[start:end]) {
			return start, end, "bearer-token"
		}
	case strings.EqualFold(word, "basic"):
		start, end = argument(s, i+len(word))
		if login, err := base64.StdEncoding.DecodeString(s[start:end]); err == nil && isLogin(string(login)) {
			return start, end, "basic-auth"
		}
	}
	return 0, 0, ""
}

// argument returns the bounds of the token after the space at i.
func argument(s string, i int) (start, end int) {
	if start = span(s, i, classSpace); strings.HasPrefix(s[i:], "%20") {
		start = i + 3
	}
	if start == i {
		return i, i
	}
	for end = span(s, start, classToken); end < len(s) && strings.IndexByte("~|%", s[end]) >= 0; {
		end = span(s, end+1, classToken)
	}
	return start, max(start, trimDots(s, end))
}

func trimDots(s string, end int) int { return spanBack(s, end, 0, classDot) }

func isLogin(s string) bool {
	return len(s) >= 3 && strings.Contains(s, ":") && utf8.ValidString(s) && !strings.ContainsFunc(s, unicode.IsControl)
}

// looksRandom tells a credential from the next word of a sentence.
func looksRandom(s string) bool {
	if len(s) < 6 {
		return false
	}
	rest := classesOf(s[1:])
	return len(s) >= 20 || rest&classDigit != 0 || rest&classUpper != 0 && rest&classLower != 0
}

func longestRun(s string) (longest int) {
	for i := 0; i < len(s); i++ {
		end := span(s, i, classAlnum)
		longest, i = max(longest, end-i), end
	}
	return longest
}

// matchCard returns the end of the card number at i, or 0.
func matchCard(s string, i int) int {
	if is(s, i-1, classDash) || is(s, i-1, classDot) && is(s, i-2, classDigit) {
		return 0 // part of an id or a fraction
	}
	var buffer [19]byte
	var end, found int
	digits := buffer[:0]
	for start := i; ; start = end + 1 {
		end = span(probe(s, start), start, classDigit)
		size := end - start
		grouped := start > i || size == 4
		if len(digits)+size > len(buffer) || grouped && (size < 3 || size > 6) || is(s, end, classAlnum) {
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
	}
}

// isCard checks the issuer's prefix and length as well as Luhn's digit, which one number in ten passes by chance.
func isCard(digits []byte) bool {
	if len(digits) < 13 {
		return false
	}
	var issued bool
	switch two := string(digits[:2]); {
	case two[0] == '4':
		issued = len(digits) == 13 || len(digits) == 16 || len(digits) == 19
	case two == "34" || two == "37":
		issued = len(digits) == 15
	case two == "30" || two == "36" || two == "38":
		issued = len(digits) == 14
	case two >= "51" && two <= "55", two >= "22" && two <= "27", two == "35", two == "60", two == "62", two == "64", two == "65":
		issued = len(digits) == 16
	}
	sum := 0
	for i, digit := range digits {
		n := int(digit - '0')
		if (len(digits)-i)%2 == 0 {
			n = n*2%10 + n/5
		}
		sum += n
	}
	return issued && sum%10 == 0
}
