package group_test

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gompio/gompio/internal/comm/group"
	"github.com/gompio/gompio/internal/testutil/commtest"
)

type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

func captureLog(t *testing.T) logLines {
	lines, previous := make(logLines, 100), slog.Default()
	slog.SetDefault(slog.New(slog.NewTextHandler(lines, nil)))
	t.Cleanup(func() { slog.SetDefault(previous) })
	return lines
}

func TestOneWarningNamesTheAbsentRanks(t *testing.T) {
	t.Setenv("GOMPIO_STALL_WARNING", " 500MS\r")
	for name, r := range ownTransports() {
		t.Run(name, func(t *testing.T) {
			lines, warned := captureLog(t), make(chan struct{})
			const ranks = 10
			var started sync.WaitGroup
			started.Add(ranks)
			forgetSlowStart := sync.OnceFunc(func() {
				for len(lines) > 0 {
					<-lines
				}
			})
			assert.NoError(t, r.run(t, ranks, func(ctx context.Context, g *group.Group) error {
				started.Done()
				started.Wait()
				forgetSlowStart()
				switch g.Rank() {
				case 0:
					assert.Contains(t, <-lines, `absent="[0 7]"`)
					time.Sleep(100 * time.Millisecond) // Time for a second warning.
					close(warned)
				case 7:
					<-warned
				}
				return g.Barrier(ctx)
			}))
			assert.Empty(t, lines)
		})
	}
}

func TestABindingNamesTheNeighbour(t *testing.T) {
	t.Setenv("GOMPIO_STALL_WARNING", "20ms")
	lines := captureLog(t)
	assert.NoError(t, runner(commtest.Strict).run(t, 2, func(ctx context.Context, g *group.Group) error {
		if g.Rank() == 1 {
			assert.Contains(t, <-lines, "waiting_for=1")
		}
		return g.Barrier(ctx)
	}))
}

func TestABadStallTimeIsRefused(t *testing.T) {
	for _, text := range []string{"60", "soon", "-1s"} {
		t.Setenv("GOMPIO_STALL_WARNING", text)
		err := oneNode.run(t, 2, func(context.Context, *group.Group) error { return nil })
		assert.ErrorContains(t, err, "GOMPIO_STALL_WARNING=\""+text+"\" is not a duration")
	}
}
