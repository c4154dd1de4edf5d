package web

import "github.com/toolspan/toolspan/internal/query"

// deepestRun limits how far up a run's parents are followed, since they can form a circle.
const deepestRun = 16

// step is a card, or a sub-agent's run with the steps in it.
type step struct {
	Card  *card
	Run   *query.Run
	Steps []*step
}

// timeline puts each card inside the run that it belongs to, and each run inside the one that started it.
// Cards and runs must be in the order of their times. A run with no card is left out unless it starts in the range that is shown.
func timeline(cards []*card, runs []query.Run, shown query.Range) []*step {
	tree := newRunTree(runs)
	waiting := runs
	for _, c := range cards {
		// A run that has started by now gets its place before the card.
		for len(waiting) > 0 && !waiting[0].Time.After(c.Time) {
			if !waiting[0].Time.Before(shown.From) {
				tree.place(waiting[0].Run, 0)
			}
			waiting = waiting[1:]
		}
		owner := tree.place(c.Run, 0)
		owner.Steps = append(owner.Steps, &step{Card: c})
	}
	for _, run := range waiting {
		if !run.Time.Before(shown.From) && run.Time.Before(shown.To) {
			tree.place(run.Run, 0)
		}
	}
	return tree.top.Steps
}

// runTree grows as runs are placed in it.
type runTree struct {
	top    *step
	byID   map[string]*step
	placed map[*step]bool
}

func newRunTree(runs []query.Run) *runTree {
	tree := &runTree{top: &step{}, byID: map[string]*step{}, placed: map[*step]bool{}}
	for i, run := range runs {
		tree.byID[run.Run] = &step{Run: &runs[i]}
	}
	return tree
}

// place returns a run's step, after adding it and its parents to the tree if they are not there yet. An unknown run stands for the top.
func (t *runTree) place(id string, depth int) *step {
	run := t.byID[id]
	if run == nil || depth > deepestRun {
		return t.top
	}
	if t.placed[run] {
		return run
	}
	parent := t.place(run.Run.ParentRun, depth+1)
	// If its parents lead back to it, it has been placed meanwhile.
	if !t.placed[run] {
		t.placed[run] = true
		parent.Steps = append(parent.Steps, run)
	}
	return run
}
