package redact

import (
	"encoding/base64"
	"strings"
	"unicode"
	"unicode/utf8"
)

// shape is a family of secrets that a prefix gives away.
type shape struct {
	// rule is the name that the mask shows.
	rule string
	// prefixes are separated by spaces.
	prefixes string
	// body is the set of bytes that follow the prefix, and least is how many of them there must be.
	body  class
	least int
	// random asks for least letters and digits in a row, for a prefix that ordinary names share.
	random bool
}

// shapes are tried in order, so one whose prefix extends another's must come before it.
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
	{rule: "webhook", prefixes: "hooks.slack.com/", body: classWord | classPadding, least: 24},
	{rule: "webhook", prefixes: "discord.com/api/webhooks/ discordapp.com/api/webhooks/", body: classWord | classPadding, least: 24},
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

// prefixed is one prefix of a shape.
type prefixed struct {
	prefix string
	*shape
}

// byFirstByte lists the prefixes that begin with a byte, and firstPairs says whether any secret begins with two bytes.
// They let most words be passed over after one look at a table.
var byFirstByte, firstPairs = func() (index [utf8.RuneSelf][]prefixed, pairs [utf8.RuneSelf][utf8.RuneSelf]bool) {
	for i := range shapes {
		for prefix := range strings.FieldsSeq(shapes[i].prefixes) {
			index[prefix[0]] = append(index[prefix[0]], prefixed{prefix: prefix, shape: &shapes[i]})
			pairs[prefix[0]][prefix[1]] = true
		}
	}
	// These begin a JWT, and the words "Bearer" and "Basic".
	for _, prefix := range []string{"ey", "Be", "be", "BE", "Ba", "ba", "BA"} {
		pairs[prefix[0]][prefix[1]] = true
	}
	return index, pairs
}()

// The bounds on a JWT's first part.
const (
	minJWTHeader = 12
	maxJWTHeader = 16 * maxProbe
)

// matchShape returns the secret that the word at i begins or introduces. Its rule is empty if there is none.
// The byte at i must be a letter or a digit.
func matchShape(s string, i int) (start, end int, rule string) {
	for _, candidate := range byFirstByte[s[i]] {
		if !strings.HasPrefix(s[i:], candidate.prefix) {
			continue
		}
		body := i + len(candidate.prefix)
		seen := s[body:runEnd(probe(s, body), body, candidate.body)]
		if len(seen) >= candidate.least && (!candidate.random || longestRun(seen) >= candidate.least) {
			return i, trimDots(s, runEnd(s, body, candidate.body)), candidate.rule
		}
	}
	switch word := s[i:runEnd(probe(s, i), i, classAlnum)]; {
	case strings.HasPrefix(word, "eyJ"):
		// The base64 of any JSON object starts this way. Only a token goes on, after a dot, with a second part.
		header := runEnd(s[:min(len(s), i+maxJWTHeader)], i, classWord)
		if header-i >= minJWTHeader && is(s, header, classDot) && (is(s, header+1, classWord) || is(s, header+2, classWord)) {
			return i, trimDots(s, runEnd(s, i, className)), "jwt"
		}
	case strings.EqualFold(word, "bearer"):
		start, end = tokenAfter(s, i+len(word))
		if looksRandom(s[start:end]) {
			return start, end, "bearer-token"
		}
	case strings.EqualFold(word, "basic"):
		start, end = tokenAfter(s, i+len(word))
		if login, err := base64.StdEncoding.DecodeString(s[start:end]); err == nil && isLogin(string(login)) {
			return start, end, "basic-auth"
		}
	}
	return 0, 0, ""
}

// tokenAfter returns the bounds of the token that follows the space at i. They are empty if there is no space.
func tokenAfter(s string, i int) (start, end int) {
	start = runEnd(s, i, classSpace)
	if strings.HasPrefix(s[i:], "%20") {
		start = i + len("%20")
	}
	if start == i {
		return i, i
	}
	end = runEnd(s, start, classToken)
	for oneOf(s, end, "~|%") {
		end = runEnd(s, end+1, classToken)
	}
	return start, max(start, trimDots(s, end))
}

// isLogin reports whether s could be the user:password of basic authentication.
func isLogin(s string) bool {
	return len(s) >= 3 && strings.Contains(s, ":") && utf8.ValidString(s) && !strings.ContainsFunc(s, unicode.IsControl)
}

// looksRandom tells a credential from the next word of a sentence: it is long, or has digits or mixed case after its first letter.
func looksRandom(s string) bool {
	const shortest, longerThanWords = 6, 20
	if len(s) < shortest {
		return false
	}
	rest := classesOf(s[1:])
	return len(s) >= longerThanWords || rest&classDigit != 0 || rest&classUpper != 0 && rest&classLower != 0
}

// longestRun returns the length of the longest run of letters and digits in s.
func longestRun(s string) (longest int) {
	for i := 0; i < len(s); {
		end := runEnd(s, i, classAlnum)
		longest = max(longest, end-i)
		i = end + 1
	}
	return longest
}
