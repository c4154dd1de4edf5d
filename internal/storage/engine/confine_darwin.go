package engine

// confine does nothing here, since macOS has nothing like Linux's Landlock.
func confine(string) error { return nil }
