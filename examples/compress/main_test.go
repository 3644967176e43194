package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/mpiio"
)

func TestFramesAreInOrderAndIndexed(t *testing.T) {
	var lines strings.Builder
	for i := range 300 {
		fmt.Fprintf(&lines, "%d %s\r\n", i, strings.Repeat("é", i%20))
	}
	decoder, err := zstd.NewReader(nil)
	require.NoError(t, err)
	defer decoder.Close()
	for i, text := range []string{lines.String(), "", "no end of line", "a\n" + strings.Repeat("long", 200) + "\nb"} {
		input := filepath.Join(t.TempDir(), "text")
		require.NoError(t, os.WriteFile(input, []byte(text), 0o600))
		run := func(ctx context.Context, c *comm.Comm) error { return compress(ctx, c, input, input+".zst", 100) }
		require.NoError(t, comm.RunLocal(t.Context(), 3, run))
		require.ErrorIs(t, comm.RunLocal(t.Context(), 2, run), mpiio.ErrFileExists)

		frames, err := os.ReadFile(input + ".zst")
		require.NoError(t, err)
		whole, err := decoder.DecodeAll(frames, nil)
		require.NoError(t, err)
		require.Equal(t, text, string(whole))

		index, err := os.ReadFile(input + ".zst.index")
		require.NoError(t, err)
		var joined []byte
		for entry := range bytes.Lines(index) {
			var start, offset, length int
			_, err := fmt.Sscan(string(entry), &start, &offset, &length)
			require.NoError(t, err)
			require.Len(t, joined, start)
			joined, err = decoder.DecodeAll(frames[offset:offset+length], joined)
			require.NoError(t, err)
			assert.True(t, i > 0 || bytes.HasSuffix(joined, []byte("\n")), "a frame has whole lines")
		}
		require.Equal(t, text, string(joined))
	}
}
