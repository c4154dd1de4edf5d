package wrap

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestABatchFilesArgumentsStayText(t *testing.T) {
	line, err := batchCommandLine(`C:\Program Files\nodejs\npx.cmd`, []string{"-y", "@scope/server", "", `C:\My Files\`, `a"&calc`, "%PATH%"})
	require.NoError(t, err)
	assert.Equal(t, `cmd.exe /e:ON /v:OFF /d /c ""C:\Program Files\nodejs\npx.cmd" -y @scope/server "" "C:\My Files\\" "a""&calc" "%%cd:~,%PATH%%cd:~,%""`, line)
	_, err = batchCommandLine("x.cmd", []string{"a\nb"})
	require.Error(t, err)
}

func TestAServerIsNamedAfterItsCommand(t *testing.T) {
	for want, command := range map[string][]string{
		"server-files": {"npx", "-y", "@scope/server-files@1.2", "/srv"}, "weather": {`C:\Python\python.exe`, `C:\src\weather.py`}, "node": {"node", "--key", "hush"},
	} {
		assert.Equal(t, want, nameOf(command))
	}
}
