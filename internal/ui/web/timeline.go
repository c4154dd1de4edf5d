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
func timeline(entries []query.Entry, runs []query.Run) []*step {
	tree := newRunTree(runs)
	for _, entry := range flat(entries) {
		if entry.Run != nil {
			tree.place(entry.Run.Run, 0)
			continue
		}
		owner := tree.place(entry.Card.Run, 0)
		owner.Steps = append(owner.Steps, entry)
	}
	return tree.top.Steps
}

// flat returns a step for each entry, with none inside another.
func flat(entries []query.Entry) []*step {
	steps := make([]*step, len(entries))
	for i, entry := range entries {
		switch {
		case entry.Call != nil:
			steps[i] = &step{Card: callCard(*entry.Call)}
		case entry.Event != nil:
			steps[i] = &step{Card: eventCard(*entry.Event)}
		default:
			steps[i] = &step{Run: entry.Run}
		}
	}
	return steps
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
