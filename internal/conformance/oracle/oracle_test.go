package oracle

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/internal/conformance/generate"
	"github.com/gompio/gompio/internal/conformance/judge"
	"github.com/gompio/gompio/internal/conformance/model"
)

func TestGompioMatchesTheModelOnGeneratedScenarios(t *testing.T) {
	const count = 300
	passed := 0
	err := With(t.Context(), Options{Dir: t.TempDir(), HintSeed: 3}, func(ctx context.Context, system *System) error {
		fuzzer := generate.Fuzzer{Run: system.Run, Binding: model.Conventional, Batch: count}
		return fuzzer.Fuzz(ctx, 7, count, func(d *generate.Draft, result judge.Result) {
			if system.Speaks && assert.Equal(t, judge.Pass, result.Status, "%s\n%s", d.Text(), result) {
				passed++
			}
		})
	})
	require.NoError(t, err)
	assert.Equal(t, count, passed)
}
