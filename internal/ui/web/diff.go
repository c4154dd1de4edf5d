package web

import "strings"

const (
	// If a line has more than longestLead letters before its change, only leadEnds letters at each end of those are shown.
	longestLead = 400
	leadEnds    = 120
)

// diffLine is a line of a diff. If it has a counterpart, Changed is where they differ, between the Same and the Tail that they share.
type diffLine struct{ Class, Same, Changed, Tail string }

// diffLines splits a diff, and marks what has changed in each removed line that an added one follows.
func diffLines(diff string) []diffLine {
	var lines []diffLine
	for text := range strings.SplitSeq(diff, "\n") {
		line := diffLine{Class: lineClass(text), Same: text}
		if last := len(lines) - 1; last >= 0 && lines[last].Class == "removed" && line.Class == "added" {
			markChange(&lines[last], &line)
		}
		lines = append(lines, line)
	}
	return lines
}

func lineClass(text string) string {
	switch {
	case strings.HasPrefix(text, "-"):
		return "removed"
	case strings.HasPrefix(text, "+"):
		return "added"
	}
	return ""
}

// markChange splits two lines around their difference, if they are values of the same field.
func markChange(removed, added *diffLine) {
	before := []rune(removed.Same)
	after := []rune(added.Same)
	shortest := min(len(before), len(after))
	lead := 1 // their signs differ, and are no part of the change
	for lead < shortest && before[lead] == after[lead] {
		lead++
	}
	tail := 0
	for tail < shortest-lead && before[len(before)-1-tail] == after[len(after)-1-tail] {
		tail++
	}
	if sameField := strings.Contains(string(before[:lead]), ": "); sameField {
		removed.split(before, lead, tail)
		added.split(after, lead, tail)
	}
}

func (l *diffLine) split(text []rune, lead, tail int) {
	l.Same = string(text[:lead])
	if lead > longestLead {
		l.Same = string(text[:leadEnds]) + " … " + string(text[lead-leadEnds:lead])
	}
	l.Changed = string(text[lead : len(text)-tail])
	l.Tail = string(text[len(text)-tail:])
}
