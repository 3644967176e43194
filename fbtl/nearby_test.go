//go:build linux

package fbtl

import (
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/internal/access"
)

func readAt(t *testing.T, f *File, offset, length int64) []byte {
	transfer := access.Dense(false, make([]byte, length), offset)
	n, err := f.Move(t.Context(), &transfer)
	require.NoError(t, err)
	return transfer.Buffer[:n]
}

func TestOnlyReadsCloseToTheLastAreMapped(t *testing.T) {
	contents := pattern(1 << 20)
	f, counters, _ := openMapped(t, contents, nil)
	for offset := int64(0); offset < 1<<20; offset += 64 << 10 {
		require.Equal(t, contents[offset:offset+100], readAt(t, f, offset, 100))
	}
	require.Zero(t, counters.Mappings.Load())
	requests := counters.Reads.Load()
	for offset := int64(0); offset < 100_000; offset += 1000 {
		require.Equal(t, contents[offset:offset+100], readAt(t, f, offset, 100))
	}
	require.Equal(t, requests+1, counters.Reads.Load())
}

func TestNearbyReadsFollowWhatAnotherProcessDoesToTheFile(t *testing.T) {
	const span = 3 * 4096
	random := rand.New(rand.NewPCG(1, 2))
	f, counters, path := openMapped(t, nil, nil)
	other, err := os.OpenFile(path, os.O_WRONLY, 0)
	require.NoError(t, err)
	defer other.Close()
	for range 1000 {
		if at := random.Int64N(span); random.IntN(2) == 0 {
			require.NoError(t, other.Truncate(at))
		} else {
			_, err = other.WriteAt(pattern(random.IntN(3000)), at)
			require.NoError(t, err)
		}
		stored, err := os.ReadFile(path)
		require.NoError(t, err)
		for size := int64(len(stored)); random.IntN(8) > 0; {
			offset, length := max(size-random.Int64N(500)+random.Int64N(2)*random.Int64N(5000), 0), 1+random.Int64N(300)
			require.Equal(t, stored[min(offset, size):min(offset+length, size)], readAt(t, f, offset, length))
		}
	}
	require.Greater(t, counters.Mappings.Load(), int64(1000))
}
