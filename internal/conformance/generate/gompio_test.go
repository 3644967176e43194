package generate

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/internal/conformance/gorun"
	"github.com/gompio/gompio/internal/conformance/model"
	"github.com/gompio/gompio/internal/conformance/suite"
)

func TestGompioMatchesTheModelOnGeneratedScenarios(t *testing.T) {
	const count = 300
	passed := 0
	runner := gorun.Runner{Dir: t.TempDir(), HintSeed: 3}
	fuzzer := Fuzzer{Run: runner.Local, Binding: model.Conventional, Batch: count}
	err := fuzzer.Fuzz(t.Context(), 7, count, func(d *Draft, result suite.Result) {
		if assert.Equal(t, suite.Pass, result.Status, "%s\n%s", d.Text(), result) {
			passed++
		}
	})
	require.NoError(t, err)
	assert.Equal(t, count, passed)
}
