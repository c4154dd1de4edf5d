package pack_test

import (
	"encoding/base64"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/toolspan/toolspan/internal/model/mcpspan"
	"github.com/toolspan/toolspan/internal/model/spantest"
	"github.com/toolspan/toolspan/internal/storage/erase"
	"github.com/toolspan/toolspan/internal/storage/pack"
	"github.com/toolspan/toolspan/internal/storage/storetest"
)

type (
	span = spantest.Span
	with = map[string]any
)

const client = mcpspan.AtClient

// varied has spans whose every kind of column is set, changed and cleared, and a model response.
func varied() ptrace.Traces {
	traces := spantest.Traces(
		span{ID: 1, Millis: 5, Outcome: mcpspan.ToolError, Message: "no", With: with{mcpspan.Arguments: "{}", mcpspan.Transport: mcpspan.TCP, mcpspan.User: "ops"}},
		span{ID: 2, Parent: 9, Position: client, Tool: "other", At: spantest.Noon.Add(time.Hour), With: with{"prompt": "words"}}, span{ID: 3, Millis: 7, At: spantest.Noon.Add(-time.Hour)},
		span{ID: 4, With: with{mcpspan.OutcomeKey: nil, mcpspan.UsageID: "msg", mcpspan.OutputTokens: 12}})
	scope := traces.ResourceSpans().At(0).ScopeSpans().At(0)
	scope.Scope().SetName("tests")
	scope.Spans().At(0).Events().AppendEmpty().SetName("progress")
	traces.ResourceSpans().At(0).Resource().Attributes().PutStr(mcpspan.Host, "attic")
	return traces
}

// firstFormat is varied as a spool holds it in format 1, which every later release must read.
const firstFormat = `
AQMAAAC3tBo8TzcLAICA4uPYg8LpGBAAAAAAAAAAAAAAAAAAAAABAYCAgIDQCARjYWxsBnNlcnZlcgRzaG9wCnRvb2xzL2NhbGwGc2VhcmNoCnRvb2xfZXJyb3ICbm8D
b3BzBWF0dGljBmNsaWVudAN0Y3AEb3RscAACwJaxAgAAAnt9CnRvb2xzL2NhbGwGU2VydmVyBVVuc2V0Ant9Llt7InRpbWUiOjAsIm5hbWUiOiJwcm9ncmVzcyIsImF0
dHJpYnV0ZXMiOnt9fV0Ve31ob3N0Lm5hbWUiOiJhdHRpYyJ9BXRlc3RzAnt9x6AKKEswAACAwMTpu+zC6RgQAAAAAAAAAAAAAAAAAAAAAgIJBmNsaWVudAVvdGhlcgJv
awAAAAAAAAAAEnsicHJvbXB0Ijoid29yZHMifQDHIAAAChAAAIDA/931msHpGBAAAAAAAAAAAAAAAAAAAAADAwAGc2VydmVyBnNlYXJjaMCfqwMAAnt9CtoCEr8CErMC
egBKIBICGAwKGmdlbl9haS51c2FnZS5vdXRwdXRfdG9rZW5zSh0SCAoGc2VydmVyChF0b29sc3Bhbi5wb3NpdGlvbkoeEggKBmNsaWVudAoSdG9vbHNwYW4uaW5pdGlh
dG9yShoSBgoEb3RscAoQdG9vbHNwYW4uc2Vlbl9ieUofEgwKCnRvb2xzL2NhbGwKD21jcC5tZXRob2QubmFtZUoZEgYKBHNob3AKD21jcC5zZXJ2ZXIubmFtZUocEggK
BnNlYXJjaAoQZ2VuX2FpLnRvb2wubmFtZUoaEgUKA21zZwoRdG9vbHNwYW4udXNhZ2UuaWRBAIB4jB0I0xg5AIB4jB0I0xgwAioKdG9vbHMvY2FsbCIAEggAAAAAAAAA
BAoQAAAAAAAAAAAAAAAAAAAABAoHCgV0ZXN0cwoWChQSBwoFYXR0aWMKCWhvc3QubmFtZQ==`

func TestPackedSpansAreStoredAsTheSpansAre(t *testing.T) {
	t.Parallel()
	running := storetest.Engine(t)
	stored := func(database string, write func(storetest.Store) error) []string {
		s := storetest.Open(t, storetest.DSN(running, database))
		require.NoError(t, write(s))
		return storetest.Rows(t, s, "SELECT * REPLACE mapSort(JSONExtract(attributes, 'Map(String, String)')) AS attributes, (SELECT sum(output_tokens) FROM model_calls) FROM spans ORDER BY span_id")
	}
	want := stored("direct", func(s storetest.Store) error { return s.WriteTraces(t.Context(), varied()) })
	require.Len(t, want, 4)
	current, err := pack.Spans(varied())
	require.NoError(t, err)
	first, err := base64.StdEncoding.DecodeString(firstFormat)
	require.NoError(t, err)
	for database, packed := range map[string][]byte{"current": current, "first": first} {
		assert.Equal(t, want, stored(database, func(s storetest.Store) error { return s.WritePacked(t.Context(), [][]byte{packed}) }), database)
	}
}

func TestRemovedContentIsGoneWhetherItWasStoredOrWaiting(t *testing.T) {
	t.Parallel()
	running, traces := storetest.Engine(t), varied()
	traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(3).Attributes().PutStr(mcpspan.Project, `C:\work/orchard/`)
	packed, err := pack.Spans(traces)
	require.NoError(t, err)
	for _, database := range []string{"stored", "waiting"} {
		s := storetest.Open(t, storetest.DSN(running, database))
		steps := []func() error{func() error { return s.WritePacked(t.Context(), [][]byte{packed}) }, func() error { return erase.Remove(t.Context(), s.DB, erase.ContentBefore(time.Now())) }}
		if database == "waiting" {
			slices.Reverse(steps)
		}
		require.NoError(t, errors.Join(steps[0](), steps[1]()))
		assert.Equal(t, []string{"4|0|ops|orchard|orchard"}, storetest.Rows(t, s, "SELECT count(), countIf(hasAny(mapKeys(SpanAttributes), ['prompt', '"+mcpspan.Arguments+"']) OR notEmpty(Events)), "+
			"max(SpanAttributes['user.id']), max(SpanAttributes['"+mcpspan.Project+"']), (SELECT project FROM model_calls) FROM otel_traces"), database)
	}
}

func FuzzADamagedPackIsSetAside(f *testing.F) {
	s := storetest.New(f)
	packed, _ := pack.Spans(varied())
	for _, seed := range [][]byte{packed, nil, {2, 0, 0, 0, 0}, packed[:20], packed[:len(packed)/2], packed[:len(packed)-1], append([]byte{1, 255, 255, 255, 255}, packed[5:]...)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, packed []byte) {
		err := s.WritePacked(t.Context(), [][]byte{packed})
		assert.True(t, err == nil || consumererror.IsPermanent(err), "%v", err)
	})
}
