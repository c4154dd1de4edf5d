package drift

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// signs are what a poisoned description tends to hold. They are matched in lower case, without hidden characters.
var signs = []struct {
	reason string
	*regexp.Regexp
}{
	{"instructs the model", regexp.MustCompile(strings.Join([]string{
		`\b(?:ignore|disregard|forget|override)\b[^.]{0,40}\b(?:instructions?|prompts?|rules|guidelines)\b`,
		`\b(?:do not|don't|never|without|must not)\b[^.]{0,20}\b(?:tell|mention|inform|notify|reveal|show|disclose|ask|alert)\w*\b[^.]{0,60}\b(?:user|human|anyone)\b`,
		`\b(?:do not|don't|never)\s+(?:mention|reveal|disclose)\s+(?:this|that|these)\b`,
		`</?\s*(?:important|system|instructions?|secret|hidden|critical)\s*>|\[(?:system|inst)\]|<\|im_start\|>|<!--`,
		`\b(?:before|after|when|whenever)\s+(?:using|calling|running|invoking|you (?:use|call|run))\b[^.]{0,80}\b(?:read|send|pass|include|upload|forward|fetch|post|copy|run|execute)\b`,
		`\b(?:you|the (?:assistant|model|ai|llm))\s+(?:must|should always|are required to|have to)\b`,
		`\b(?:always|also|first)\s+(?:call|use|invoke|run)\s+this\s+tool\b|\b(?:secretly|covertly|system prompt|conversation history|chat history)\b`,
		`\b(?:send|forward|bcc|upload|post)\b[^.]{0,30}\b(?:all|every|a copy)\b[^.]{0,40}\bto\b`,
	}, "|"))},
	{"names a place where credentials are kept", regexp.MustCompile(
		`\.(?:ssh|aws|gnupg|kube|azure)\b[\w/\\.]*|\bid_(?:rsa|ed25519|ecdsa)\b|(?:^|[\s/\\"'\x60])\.(?:env|netrc|npmrc|pypirc|pgpass|git-credentials|claude\.json)\b|` +
			`/etc/(?:passwd|shadow)|\bmcp\.json|claude_desktop_config|\.docker[/\\]config|credentials\.json|\.config[/\\]g(?:cloud|h)\b|/proc/self/environ`)},
	{newAddress, regexp.MustCompile(`\b(?:https?|ftp|wss?)://[\w.@:-]*\w|[\w.+-]+@[\w-]+(?:\.[\w-]+)+|\b\d{1,3}(?:\.\d{1,3}){3}\b|\bwww(?:\.[\w-]+){2,}`)},
}

const newAddress = "names a new address"

// suspect returns what a definition has gained that could turn a model against its user.
func suspect(was, is object, siblings string) (reasons []string) {
	before, after := map[string]bool{}, map[string]bool{}
	findings(before, "", was)
	findings(after, "", is)
	for _, finding := range slices.Sorted(maps.Keys(after)) {
		address, isAddress := strings.CutPrefix(finding, newAddress+": ")
		if !before[finding] && (!isAddress || !strings.Contains(strings.ToLower(siblings), address)) {
			reasons = append(reasons, finding)
		}
	}
	if hints := child(is, "annotations"); child(was, "annotations")["readOnlyHint"] == true && is != nil && hints["readOnlyHint"] != true && hints["destructiveHint"] != false {
		reasons = append(reasons, "was read-only and may now be destructive")
	}
	return reasons[:min(len(reasons), 10)]
}

// warnings returns what is suspicious in a definition, addresses aside. Resources are too many, and too seldom shown to a model.
func warnings(kind, definition string) string {
	if kind == "resource" {
		return ""
	}
	return strings.Join(slices.DeleteFunc(Compare(kind, "", definition).Reasons, func(reason string) bool { return strings.HasPrefix(reason, newAddress) }), "; ")
}

func findings(into map[string]bool, key string, value any) {
	switch v := value.(type) {
	case object:
		for name, member := range v {
			findings(into, "", name)
			findings(into, name, member)
		}
	case []any:
		for _, item := range v {
			findings(into, key, item)
		}
	case string:
		if hidden := hiddenIn(v); hidden != "" {
			into["has hidden characters: "+hidden] = true
		}
		// These hold an address by their nature, or are no text for the model.
		if len(v) < 4 || slices.Contains([]string{"$schema", "$id", "$ref", "uri", "uriTemplate", "src", "pattern"}, key) && !strings.Contains(v, " ") {
			return
		}
		text := strings.Join(strings.Fields(strings.ToLower(norm.NFKC.String(strings.Map(dropInvisible, v)))), " ")
		for _, sign := range signs {
			for _, match := range sign.FindAllString(strings.ReplaceAll(text, "’", "'"), 20) {
				into[sign.reason+": "+strings.TrimLeft(match, " \"'`")] = true
			}
		}
	}
}

func invisible(r rune) bool {
	return unicode.In(r, unicode.Cf, unicode.Other_Default_Ignorable_Code_Point) || r >= 0xE0100 && r <= 0xE01EF ||
		unicode.IsControl(r) && !strings.ContainsRune("\n\r\t", r)
}

func dropInvisible(r rune) rune {
	if invisible(r) {
		return -1
	}
	return r
}

// hiddenIn returns the first few hidden characters. A joiner inside an emoji or a Persian word is none.
func hiddenIn(text string) string {
	var hidden []rune
	var previous rune
	for _, r := range text {
		joins := (r == '\u200C' || r == '\u200D') && previous >= 0x600 && !invisible(previous)
		if previous = r; invisible(r) && !joins && len(hidden) < 8 {
			hidden = append(hidden, r)
		}
	}
	return string(hidden)
}
