package chart

import "time"

// Even returns the edges of buckets of one width that cover a range, in the zone of its start.
// They are multiples of the width in Unix time, as the store's buckets are.
func Even(from, to time.Time, step time.Duration) []time.Time {
	seconds := int64(step.Seconds())
	edge := time.Unix(from.Unix()/seconds*seconds, 0).In(from.Location())
	edges := []time.Time{edge}
	for edge.Before(to) {
		edge = edge.Add(step)
		edges = append(edges, edge)
	}
	return edges
}

// Days returns the edges of so many days, up to the one that holds a time, in that time's zone.
func Days(last time.Time, count int) []time.Time {
	firstDay := last.Day() - count + 1
	edges := make([]time.Time, count+1)
	for i := range edges {
		edges[i] = time.Date(last.Year(), last.Month(), firstDay+i, 0, 0, 0, 0, last.Location())
	}
	return edges
}
