package fileformat_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolspan/toolspan/internal/source/fileformat"
)

func TestEveryRowHasWhatOthersRelyOn(t *testing.T) {
	for _, format := range fileformat.All {
		assert.NotEmpty(t, format.Name)
		assert.NotNil(t, format.Recognise, format.Name)
		assert.NotNil(t, format.NewReader, format.Name)
		assert.Positive(t, format.Memory, format.Name)
		if followed := format.Followed; followed != nil {
			assert.NotEmpty(t, followed.Label, format.Name)
			assert.NotEmpty(t, followed.Setting, format.Name)
			assert.FileExists(t, "../../../receiver/"+followed.Receiver+"receiver/metadata.yaml")
		}
	}
}

func TestMessagesListEveryFormat(t *testing.T) {
	assert.Equal(t, "a Claude Desktop log, a Claude Code transcript, a CAST database or OTLP JSON", fileformat.Names())
	assert.Equal(t, "Claude Desktop logs, Claude Code transcripts, a CAST database or OTLP JSON", fileformat.Plurals())
}

func TestWhichReceiversFollowFiles(t *testing.T) {
	assert.Equal(t, []string{"claudecode", "desktoplog"}, fileformat.Receivers())
	assert.Empty(t, fileformat.FollowedBy("otlp"))
}

func TestWhereAReceiverLooks(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	places := func(receiver string, settings map[string]any) map[string][]string {
		byLabel := map[string][]string{}
		for _, followed := range fileformat.FollowedBy(receiver) {
			if paths, on := followed.Places(settings); on {
				byLabel[followed.Label] = paths
			}
		}
		return byLabel
	}
	assert.Equal(t, map[string][]string{"Claude Code": {"/a", "/b"}, "CAST": {"/cast.db"}},
		places("claudecode", map[string]any{"directories": []any{"/a", "/b"}, "cast": "/cast.db"}))
	assert.Equal(t, map[string][]string{"Claude Code": {"/a"}},
		places("claudecode", map[string]any{"directories": []string{"/a"}, "cast": ""}))
	assert.NotEmpty(t, places("desktoplog", nil)["Desktop logs"], "with no folder named, it looks in this system's")
}
