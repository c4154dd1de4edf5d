package engine

// confine has no counterpart of Linux's Landlock to use.
func confine(string) error { return nil }
