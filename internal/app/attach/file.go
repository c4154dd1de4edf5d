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
	// Servers are its stdio servers. A change to one is a change to the File.
	Servers  []*Server
	original []byte
	root     hujson.Value
}

// Read reads a config, which may have comments and trailing commas. An empty file has no servers.
func Read(config Config) (*File, error) {
	original, err := os.ReadFile(config.Path)
	if err != nil {
		return nil, err
	}
	file := &File{Config: config, original: original}
	text := bytes.TrimPrefix(original, []byte(byteOrderMark))
	if len(bytes.TrimSpace(text)) == 0 {
		return file, nil
	}
	// The tree points into the bytes that it is given, and the original must stay as it is.
	file.root, err = hujson.Parse(bytes.Clone(text))
	if err != nil {
		return nil, fmt.Errorf("%s is not valid JSON, and was left alone: %w", config.Path, err)
	}
	for _, list := range serverLists(&file.root) {
		for _, entry := range members(list) {
			if server := stdioServer(entry); server != nil {
				file.Servers = append(file.Servers, server)
			}
		}
	}
	return file, nil
}

// serverLists returns each place where a client may list its servers. Those that the file lacks are nil.
func serverLists(root *hujson.Value) []*hujson.Value {
	lists := []*hujson.Value{
		member(root, "mcpServers"),
		// These three are VS Code's.
		member(root, "servers"),
		member(root, "mcp.servers"),
		member(member(root, "mcp"), "servers"),
	}
	// Claude Code keeps each project's private servers in the user's file.
	for _, project := range members(member(root, "projects")) {
		lists = append(lists, member(&project.Value, "mcpServers"))
	}
	return lists
}

// Save writes the changes in one step, after a backup beside the file. A link stays a link.
// It refuses if the file has changed since it was read, since a running client may write to it at any time.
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
	if current, err := os.ReadFile(target); err != nil || !bytes.Equal(current, f.original) {
		return fmt.Errorf("%s changed meanwhile, and was left alone; run the command again", f.Path)
	}
	return atomic.WriteFile(target, bytes.NewReader(text))
}

// RemoveBackup deletes what Save left beside a config, if anything.
func RemoveBackup(config Config) error {
	if err := os.Remove(config.Path + backupSuffix); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
