package attach

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"
	"github.com/tailscale/hujson"
)

const (
	byteOrderMark = "\uFEFF"
	backupSuffix  = ".toolspan-backup"
)

// File is a config, read so that its comments, order and spacing survive a change.
type File struct {
	Config
	// Servers are its stdio servers.
	Servers  []*Server
	original []byte
	root     hujson.Value
}

// Read reads a config.
func Read(config Config) (*File, error) {
	f := &File{Config: config}
	var err error
	if f.original, err = os.ReadFile(config.Path); err != nil {
		return nil, err
	}
	text := bytes.TrimPrefix(f.original, []byte(byteOrderMark))
	if len(bytes.TrimSpace(text)) == 0 {
		return f, nil
	}
	if f.root, err = hujson.Parse(bytes.Clone(text)); err != nil {
		return nil, fmt.Errorf("%s is not valid JSON, and was left alone: %w", config.Path, err)
	}
	lists := []*hujson.Value{member(&f.root, "mcpServers"), member(&f.root, "servers"), member(&f.root, "mcp.servers"), member(member(&f.root, "mcp"), "servers")}
	// Claude Code keeps each project's private servers in the user's file.
	for _, project := range members(member(&f.root, "projects")) {
		lists = append(lists, member(&project.Value, "mcpServers"))
	}
	for _, list := range lists {
		for _, entry := range members(list) {
			if server := readServer(entry); server != nil {
				f.Servers = append(f.Servers, server)
			}
		}
	}
	return f, nil
}

func members(value *hujson.Value) (all []*hujson.ObjectMember) {
	if value != nil {
		if object, ok := value.Value.(*hujson.Object); ok {
			for i := range object.Members {
				all = append(all, &object.Members[i])
			}
		}
	}
	return all
}

// member returns the last member of that name, as JSON parsers do, or nil.
func member(object *hujson.Value, name string) (found *hujson.Value) {
	for _, m := range members(object) {
		if text, _ := stringOf(&m.Name); text == name {
			found = &m.Value
		}
	}
	return found
}

func stringOf(value *hujson.Value) (string, bool) {
	if value == nil || value.Value.Kind() != '"' {
		return "", false
	}
	return value.Value.(hujson.Literal).String(), true
}

// Save writes the changes in one step, after a backup beside the file. A link stays a link.
func (f *File) Save() error {
	text := f.root.Pack()
	if bytes.HasPrefix(f.original, []byte(byteOrderMark)) {
		text = append([]byte(byteOrderMark), text...)
	}
	target, err := filepath.EvalSymlinks(f.Path)
	if err != nil {
		return err
	}
	if err := atomic.WriteFile(f.Path+backupSuffix, bytes.NewReader(f.original)); err != nil {
		return fmt.Errorf("backing up %s: %w", f.Path, err)
	}
	if now, err := os.ReadFile(target); err != nil || !bytes.Equal(now, f.original) {
		return fmt.Errorf("%s changed meanwhile, and was left alone; run the command again", f.Path)
	}
	return atomic.WriteFile(target, bytes.NewReader(text))
}

// RemoveBackup deletes what Save left beside a config.
func RemoveBackup(config Config) error {
	if err := os.Remove(config.Path + backupSuffix); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
