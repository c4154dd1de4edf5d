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

// Server is the entry of a stdio server.
type Server struct {
	Name  string
	entry *hujson.Value
}

func readServer(entry *hujson.ObjectMember) *Server {
	command, _ := stringOf(member(&entry.Value, "command"))
	kind, _ := stringOf(member(&entry.Value, "type"))
	if args := member(&entry.Value, "args"); command == "" || kind != "" && kind != "stdio" || args != nil && args.Value.Kind() != '[' {
		return nil
	}
	name, _ := stringOf(&entry.Name)
	return &Server{Name: name, entry: &entry.Value}
}

func (s *Server) args() *hujson.Array {
	if args := member(s.entry, "args"); args != nil {
		return args.Value.(*hujson.Array)
	}
	return nil
}

// Command returns the command line as it stands.
func (s *Server) Command() []string {
	command, _ := stringOf(member(s.entry, "command"))
	line := []string{command}
	if args := s.args(); args != nil {
		for i := range args.Elements {
			word, ok := stringOf(&args.Elements[i])
			if !ok {
				word = strings.TrimSpace(args.Elements[i].String())
			}
			line = append(line, word)
		}
	}
	return line
}

// Wrapped reports whether the server runs through toolspan wrap.
func (s *Server) Wrapped() bool {
	line := s.Command()
	program := strings.ToLower(path.Base(strings.ReplaceAll(line[0], `\`, "/")))
	dashes := slices.Index(line, "--")
	return dashes > 1 && dashes < len(line)-1 && line[1] == "wrap" &&
		(strings.Contains(program, "toolspan") || slices.Contains(line[:dashes], "--data-dir"))
}

// Wrap makes the entry run through wrap, and reports whether it changed.
// One that already does is changed only if its toolspan is gone.
func (s *Server) Wrap(program, dataDir string) (bool, error) {
	command, line := member(s.entry, "command"), s.Command()
	_, missing := os.Stat(line[0])
	if s.Wrapped() {
		if missing == nil || !strings.ContainsAny(line[0], `/\`) || strings.Contains(line[0], "$") {
			return false, nil
		}
		command.Value = hujson.String(program)
		return true, nil
	}
	if missing != nil && strings.Contains(line[0], " ") && !strings.Contains(line[0], "${") {
		return false, errors.New(`its command holds a space and names no file; move the arguments to "args" first`)
	}
	words := []string{"wrap", "--name", s.Name, "--data-dir", dataDir, "--"}
	if s.args() == nil {
		// The flag's other spelling tells Unwrap that the entry had no args.
		words = slices.Replace(words, 1, 3, "--name="+s.Name)
		s.addArgs()
		command = member(s.entry, "command") // the members have moved
	}
	args := s.args()
	spacing := hujson.Extra(" ")
	var first hujson.Extra
	if len(args.Elements) > 0 {
		if first = lastLine(args.Elements[0].BeforeExtra); bytes.Contains(first, []byte("\n")) {
			spacing = first
		} else {
			args.Elements[0].BeforeExtra = append(hujson.Extra(" "), args.Elements[0].BeforeExtra...)
		}
	}
	var added []hujson.Value
	for _, word := range words {
		added = append(added, hujson.Value{BeforeExtra: spacing, Value: hujson.String(word)})
	}
	added[0].BeforeExtra = first
	args.Elements = slices.Concat(added, []hujson.Value{{BeforeExtra: spacing, Value: command.Value}}, args.Elements)
	command.Value = hujson.String(program)
	return true, nil
}

// addArgs adds an empty list after the command.
func (s *Server) addArgs() {
	object := s.entry.Value.(*hujson.Object)
	at := slices.IndexFunc(members(s.entry), func(m *hujson.ObjectMember) bool { return &m.Value == member(s.entry, "command") })
	command := &object.Members[at]
	args := hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: lastLine(command.Name.BeforeExtra), Value: hujson.String("args")},
		Value: hujson.Value{BeforeExtra: lastLine(command.Value.BeforeExtra), Value: &hujson.Array{}, AfterExtra: command.Value.AfterExtra},
	}
	command.Value.AfterExtra = nil
	object.Members = slices.Insert(object.Members, at+1, args)
}

// lastLine returns the line break and indentation that end some spacing, without its comments.
func lastLine(extra hujson.Extra) hujson.Extra {
	start := len(bytes.TrimRight(extra, " \t"))
	if bytes.HasSuffix(extra[:start], []byte("\r\n")) {
		start -= 2
	} else if bytes.HasSuffix(extra[:start], []byte("\n")) {
		start--
	}
	return bytes.Clone(extra[start:])
}

// Unwrap undoes Wrap, keeping whatever else has been edited since, and reports whether the entry changed.
func (s *Server) Unwrap() bool {
	if !s.Wrapped() {
		return false
	}
	line, args := s.Command(), s.args()
	dashes := slices.Index(line, "--") // in args, that is where the server's own command is
	member(s.entry, "command").Value = args.Elements[dashes].Value
	if args.Elements = args.Elements[dashes+1:]; len(args.Elements) > 0 {
		if first := &args.Elements[0]; !bytes.Contains(lastLine(first.BeforeExtra), []byte("\n")) {
			first.BeforeExtra = bytes.TrimPrefix(first.BeforeExtra, []byte(" "))
		}
	} else if strings.HasPrefix(line[2], "--name=") {
		object := s.entry.Value.(*hujson.Object)
		at := slices.IndexFunc(members(s.entry), func(m *hujson.ObjectMember) bool { return m.Value.Value == args })
		if at > 0 && at == len(object.Members)-1 {
			object.Members[at-1].Value.AfterExtra = object.Members[at].Value.AfterExtra
		}
		object.Members = slices.Delete(object.Members, at, at+1)
	}
	return true
}
