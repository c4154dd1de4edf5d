package otlpclient_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolspan/toolspan/internal/deliver/otlpclient"
)

// printEnv makes the test program stand in for a command that prints a token.
const printEnv = "OTLPCLIENT_TEST_PRINT"

func TestMain(m *testing.M) {
	if token := os.Getenv(printEnv); token != "" {
		fmt.Println(token)
		return
	}
	m.Run()
}

func tokenOf(t *testing.T, credential otlpclient.Credential) string {
	t.Helper()
	token, err := credential(t.Context())
	require.NoError(t, err)
	return token
}

func script(t *testing.T, text string) []string {
	t.Helper()
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("there is no shell")
	}
	return []string{"sh", "-c", text}
}

func TestATokenComesFromTheEnvironmentOrElseTheFile(t *testing.T) {
	t.Setenv(otlpclient.TokenEnv, "")
	file := filepath.Join(t.TempDir(), "token")
	credential := otlpclient.TokenFile(file)
	assert.Empty(t, tokenOf(t, credential))
	require.NoError(t, os.WriteFile(file, []byte("\uFEFFsaved\r\n"), 0o600))
	assert.Equal(t, "saved", tokenOf(t, credential))
	_, err := otlpclient.TokenFile(filepath.Dir(file))(t.Context())
	require.ErrorContains(t, err, "there is no token to send", "a file that cannot be read is not an absent one")
	t.Setenv(otlpclient.TokenEnv, "exported")
	assert.Equal(t, "exported", tokenOf(t, credential))
}

func TestATokensCommandRunsAgainAfterAMinuteOrSoonAfterAFailure(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	synctest.Test(t, func(t *testing.T) {
		credential := otlpclient.TokenCommand([]string{self})
		t.Setenv(printEnv, "please sign in")
		_, err := credential(t.Context())
		require.Error(t, err)
		t.Setenv(printEnv, "first")
		time.Sleep(6 * time.Second)
		assert.Equal(t, "first", tokenOf(t, credential))
		t.Setenv(printEnv, "second")
		time.Sleep(time.Minute)
		assert.Equal(t, "first", tokenOf(t, credential))
		time.Sleep(time.Second)
		assert.Equal(t, "second", tokenOf(t, credential))
	})
}

func TestACommandThatGivesNoTokenLeadsToNoRequest(t *testing.T) {
	for want, command := range map[string][]string{
		"sh failed with exit status 3": script(t, "echo hush; echo hush >&2; exit 3"),
		"sh printed nothing":           script(t, "echo # hush"),
		"has several lines":            script(t, "echo notice; echo hush"),
		"has spaces":                   script(t, "echo token: hush"),
		"more than a token can hold":   script(t, "yes hush"),
		"not found in":                 {"no-such-program", "hush"},
		"commas separate its words":    {"/usr/bin/issue --secret hush"},
	} {
		sender := senderTo(t, otlpclient.TokenCommand(command), func(http.ResponseWriter, *http.Request) { t.Error("a request was made") })
		err := sender.Check(t.Context())
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hush")
	}
}

func TestACommandThatHangsEndsWithItsChildren(t *testing.T) {
	late := filepath.Join(t.TempDir(), "late")
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := otlpclient.TokenCommand(append(script(t, `(sleep 1; touch "$0") & sleep 60`), late))(ctx)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	assert.Never(t, func() bool { _, err := os.Stat(late); return err == nil }, 1200*time.Millisecond, 100*time.Millisecond)
}

func TestACommandMayLeaveAnAgentRunning(t *testing.T) {
	long := strings.Repeat("t", 8000)
	assert.Equal(t, long, tokenOf(t, otlpclient.TokenCommand(script(t, "sleep 2 & echo "+long))))
}
