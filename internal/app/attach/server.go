package attach

import (
	"bytes"
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// joinedNameFlag is how Wrap spells --name in an entry that had no "args", so that Unwrap knows to remove that member again.
const joinedNameFlag = "--name="

// Server is the entry of a stdio server in a File.
type Server struct {
	Name  string
	entry *hujson.Value
}

// stdioServer returns the server of an entry, or nil if it is of another type or is malformed.
func stdioServer(entry *hujson.ObjectMember) *Server {
	command, _ := stringOf(member(&entry.Value, "command"))
	transport, _ := stringOf(member(&entry.Value, "type"))
	if command == "" || (transport != "" && transport != "stdio") {
		return nil
	}
	if args := member(&entry.Value, "args"); args != nil && args.Value.Kind() != '[' {
		return nil
	}
	name, _ := stringOf(&entry.Name)
	return &Server{Name: name, entry: &entry.Value}
}

func (s *Server) command() *hujson.Value { return member(s.entry, "command") }

// args returns nil if the entry has no such member.
func (s *Server) args() *hujson.Array {
	if args := member(s.entry, "args"); args != nil {
		return args.Value.(*hujson.Array)
	}
	return nil
}

// Command returns the command line as it stands. It has at least one word.
func (s *Server) Command() []string {
	program, _ := stringOf(s.command())
	line := []string{program}
	args := s.args()
	if args == nil {
		return line
	}
	for _, arg := range args.Elements {
		word, isString := stringOf(&arg)
		if !isString {
			word = strings.TrimSpace(arg.String())
		}
		line = append(line, word)
	}
	return line
}

// Wrapped reports whether the server runs through toolspan wrap.
func (s *Server) Wrapped() bool {
	line := s.Command()
	dashes := slices.Index(line, "--")
	if dashes < 2 || dashes == len(line)-1 || line[1] != "wrap" {
		return false
	}
	// Other programs have a wrap command too. Ours is known by its name or, if it was renamed, by the flag that Wrap adds.
	program := strings.ToLower(path.Base(strings.ReplaceAll(line[0], `\`, "/")))
	return strings.Contains(program, "toolspan") || slices.Contains(line[:dashes], "--data-dir")
}

// Wrap makes the entry run through the wrap command of the toolspan at program, and reports whether it changed.
// An entry that already does is changed only if its toolspan is gone.
func (s *Server) Wrap(program, dataDir string) (bool, error) {
	current := s.Command()[0]
	if s.Wrapped() {
		if !isGone(current) {
			return false, nil
		}
		s.command().Value = hujson.String(program)
		return true, nil
	}
	// Some clients split such a command at its spaces, but wrap would look for one file of that name.
	if strings.Contains(current, " ") && !strings.Contains(current, "${") && !exists(current) {
		return false, errors.New(`its command holds a space and names no file; move the arguments to "args" first`)
	}
	nameFlag := []string{"--name", s.Name}
	if s.args() == nil {
		nameFlag = []string{joinedNameFlag + s.Name}
		s.addArgs()
	}
	var words []hujson.ValueTrimmed
	for _, word := range slices.Concat([]string{"wrap"}, nameFlag, []string{"--data-dir", dataDir, "--"}) {
		words = append(words, hujson.String(word))
	}
	// The server's own command moves as it is spelt, so that Unwrap restores it exactly.
	prepend(s.args(), append(words, s.command().Value))
	s.command().Value = hujson.String(program)
	return true, nil
}

// isGone reports whether a command is a path to nothing. Only the client can resolve a bare name, or one with a variable.
func isGone(command string) bool {
	return strings.ContainsAny(command, `/\`) && !strings.Contains(command, "$") && !exists(command)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// prepend puts values at the start of an array, laid out as it is: each on a line of its own, or all on one.
func prepend(array *hujson.Array, values []hujson.ValueTrimmed) {
	var beforeFirst hujson.Extra
	between := hujson.Extra(" ")
	if len(array.Elements) > 0 {
		oldFirst := &array.Elements[0]
		beforeFirst = indentOf(oldFirst.BeforeExtra)
		if startsLine(oldFirst) {
			between = beforeFirst
		} else {
			oldFirst.BeforeExtra = slices.Concat(between, oldFirst.BeforeExtra)
		}
	}
	added := make([]hujson.Value, len(values))
	for i, value := range values {
		added[i] = hujson.Value{BeforeExtra: between, Value: value}
	}
	added[0].BeforeExtra = beforeFirst
	array.Elements = slices.Concat(added, array.Elements)
}

// addArgs adds an empty "args" after the command, laid out like it.
func (s *Server) addArgs() {
	object := s.entry.Value.(*hujson.Object)
	at := memberIndex(s.entry, "command")
	command := &object.Members[at]
	args := hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: indentOf(command.Name.BeforeExtra), Value: hujson.String("args")},
		Value: hujson.Value{BeforeExtra: indentOf(command.Value.BeforeExtra), Value: &hujson.Array{}},
	}
	// hujson marks a trailing comma by the space after the last value, so that space moves along.
	args.Value.AfterExtra = command.Value.AfterExtra
	command.Value.AfterExtra = nil
	object.Members = slices.Insert(object.Members, at+1, args)
}

// removeArgs undoes addArgs.
func (s *Server) removeArgs() {
	object := s.entry.Value.(*hujson.Object)
	at := memberIndex(s.entry, "args")
	if at > 0 && at == len(object.Members)-1 {
		object.Members[at-1].Value.AfterExtra = object.Members[at].Value.AfterExtra
	}
	object.Members = slices.Delete(object.Members, at, at+1)
}

// Unwrap undoes Wrap, keeping whatever else has been edited since, and reports whether the entry changed.
func (s *Server) Unwrap() bool {
	if !s.Wrapped() {
		return false
	}
	words := s.Command()[1:]
	ownCommand := slices.Index(words, "--") + 1
	args := s.args()
	s.command().Value = args.Elements[ownCommand].Value
	args.Elements = args.Elements[ownCommand+1:]

	if len(args.Elements) == 0 {
		if strings.HasPrefix(words[1], joinedNameFlag) {
			s.removeArgs()
		}
		return true
	}
	if first := &args.Elements[0]; !startsLine(first) {
		first.BeforeExtra = bytes.TrimPrefix(first.BeforeExtra, []byte(" ")) // prepend has put this space there.
	}
	return true
}
