package pmi

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/gompio/gompio/internal/comm/backend"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func startJob(t *testing.T, size int) (*Server, []*Client) {
	server, clients := NewServer(size), make([]*Client, size)
	t.Cleanup(server.Close)
	for rank := range clients {
		socket, err := server.Connect(rank)
		require.NoError(t, err)
		descriptor, err := syscall.Dup(int(socket.Fd()))
		require.NoError(t, errors.Join(err, socket.Close()))
		clients[rank], err = Open(t.Context(), descriptor, rank, size)
		require.NoError(t, err)
	}
	return server, clients
}

func onAll(clients []*Client, work func(rank int, c *Client)) {
	var running sync.WaitGroup
	for rank, c := range clients {
		running.Go(func() { work(rank, c) })
	}
	running.Wait()
}

func TestValuesOfAnyKindCrossTheBarrier(t *testing.T) {
	ctx, values := t.Context(), [][]byte{{}, []byte("a=b c\n\x00"), bytes.Repeat([]byte{0xff}, 500)}
	_, clients := startJob(t, len(values))
	onAll(clients, func(rank int, c *Client) {
		assert.NoError(t, c.Put(ctx, "abc"[rank:], values[rank]))
		assert.NoError(t, c.Barrier(ctx))
		for other, want := range values {
			got, err := c.Get(ctx, "abc"[other:])
			assert.NoError(t, err)
			assert.Equal(t, want, got)
		}
		_, err := c.Get(ctx, "missing")
		assert.ErrorContains(t, err, "key_not_found")
		assert.Error(t, c.Put(ctx, "two words", nil))
		assert.Error(t, c.Put(ctx, "long", make([]byte, 1000)))
		assert.NoError(t, c.Close())
	})
}

func TestANodeNeedsTheLaunchersWordAndOneIdentity(t *testing.T) {
	server, clients := startJob(t, 5)
	server.values[mappingKey] = "(vector,(0,2,1))"
	onAll(clients, func(rank int, c *Client) {
		job, err := c.Job(t.Context(), []byte{byte(rank / 4)})
		if assert.NoError(t, err) {
			assert.Equal(t, []int{0, 1, 0, 1, 2}, job.Topology.Nodes())
		}
		assert.NoError(t, c.Close())
	})
}

func TestStartingAsksLittleOfTheLauncher(t *testing.T) {
	const ranks, perNode = 100, 16
	for _, odd := range []int{-1, 70} {
		server, clients := startJob(t, ranks)
		server.values[mappingKey] = "(vector,(0,7,16))"
		var total atomic.Int64
		onAll(clients, func(rank int, c *Client) {
			replies := &lineCounter{Reader: c.socket}
			c.reader = newReader(replies)
			job, err := c.Job(t.Context(), fmt.Append(nil, rank/perNode, rank == odd))
			if assert.NoError(t, err) {
				assert.Len(t, job.Topology.NodeRanks(64), map[int]int{-1: 16, 70: 15}[odd])
				assert.Equal(t, map[int]int{-1: 7, 70: 8}[odd], job.Topology.NodeCount())
			}
			assert.Less(t, replies.lines, 3*fanIn)
			total.Add(int64(replies.lines))
			assert.NoError(t, c.Close())
		})
		assert.Less(t, total.Load(), int64(13*ranks))
	}
}

type lineCounter struct {
	io.Reader
	lines int
}

func (c *lineCounter) Read(buf []byte) (int, error) {
	n, err := c.Reader.Read(buf)
	c.lines += bytes.Count(buf[:n], []byte("\n"))
	return n, err
}

func TestARankThatAbandonsTheJobIsNamed(t *testing.T) {
	_, clients := startJob(t, 2)
	clients[1].Abandon(errors.New("no cable"))
	var named *backend.RankError
	require.ErrorAs(t, clients[0].Barrier(t.Context()), &named)
	assert.Equal(t, 1, named.Rank)
	assert.NoError(t, clients[0].Close())
}

func TestAnotherLaunchersJobIsAbortedUnlessAllRanksAbandonIt(t *testing.T) {
	const ranks = 3
	defer log.SetOutput(os.Stderr)
	for failing := 1; failing < 1<<ranks; failing++ {
		var logged bytes.Buffer
		log.SetOutput(&logged)
		server, clients := startJob(t, ranks)
		onAll(clients, func(rank int, c *Client) {
			c.store = "foreign"
			if failing>>rank&1 == 0 {
				assert.NoError(t, errors.Join(c.Barrier(t.Context()), c.Close()))
			} else {
				c.Abandon(errors.New("no cable"))
			}
		})
		server.Close()
		assert.Equal(t, failing != 1<<ranks-1, len(server.lost) > 0, "failing ranks %03b", failing)
		for rank := range ranks {
			assert.Equal(t, failing>>rank&1, strings.Count(logged.String(), fmt.Sprintf(`rank=%d why="no cable"`, rank)))
		}
	}
}

func TestAStalledStartUnderAnotherLauncherIsReported(t *testing.T) {
	t.Setenv("GOMPIO_STALL_WARNING", "10ms")
	logged, logger, err := os.Pipe()
	require.NoError(t, err)
	defer logged.Close()
	defer logger.Close()
	require.NoError(t, logged.SetReadDeadline(time.Now().Add(time.Minute)))
	log.SetOutput(logger)
	defer log.SetOutput(os.Stderr)

	_, clients := startJob(t, 2)
	clients[1].store = "foreign"
	onAll(clients, func(rank int, c *Client) {
		if rank == 0 {
			warning, _ := bufio.NewReader(logged).ReadString('\n')
			assert.Contains(t, warning, "waiting for ranks that have not arrived")
		}
		assert.NoError(t, errors.Join(c.Barrier(t.Context()), c.Close()))
	})
}

func TestALateReplyIsNotTakenForTheNextOne(t *testing.T) {
	_, clients := startJob(t, 2)
	brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, clients[0].Barrier(brief), context.DeadlineExceeded)
	require.NoError(t, clients[1].Barrier(t.Context()))
	assert.NoError(t, errors.Join(clients[0].Close(), clients[1].Close()))
}

func TestAnInheritedVariableDoesNotHarmAnUnrelatedFile(t *testing.T) {
	file, err := os.Create(t.TempDir() + "/data")
	require.NoError(t, err)
	_, err = Open(t.Context(), int(file.Fd()), 0, 1)
	assert.ErrorContains(t, err, "no connection to a launcher")
	assert.NoError(t, file.Close())
}

func TestMapping(t *testing.T) {
	for text, want := range map[string][]int{
		"(vector,(0,1,1))":          {0, 0, 0},
		"(vector,(0,2,2))":          {0, 0, 1, 1, 0},
		"(vector,(0,1,3),(1,2,1))":  {0, 0, 0, 1, 2},
		"(vector,(0,2,2000000000))": {0, 0},
	} {
		got, err := parseMapping(text, len(want))
		assert.NoError(t, err)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"", "(vector)", "(vector,(0,0,1))", "(vector,(0,1))", "(list,(0,1,1))", "(vector,(0,1,x))"} {
		_, err := parseMapping(text, 2)
		assert.Error(t, err, text)
	}
}

func FuzzMapping(f *testing.F) {
	f.Add("(vector,(0,1,3),(1,2,1))", uint8(7))
	f.Fuzz(func(t *testing.T, text string, ranks uint8) {
		if nodes, err := parseMapping(text, int(ranks)); err == nil {
			require.Len(t, nodes, int(ranks))
		}
	})
}

func FuzzServer(f *testing.F) {
	f.Add("cmd=init pmi_version=1\r\ncmd=put key=a value=b\ncmd=barrier_in\ncmd=get key=a\ncmd=spawn\n")
	f.Add(strings.Repeat("cmd=put ", 1000) + "\n")
	f.Fuzz(func(t *testing.T, requests string) {
		var replies bytes.Buffer
		NewServer(1).serve(0, struct {
			io.Reader
			io.Writer
		}{strings.NewReader(requests), &replies})
		require.LessOrEqual(t, strings.Count(replies.String(), "\n"), strings.Count(requests, "\n"))
		for reader := newReader(&replies); replies.Len()+reader.Buffered() > 0; {
			_, err := readLine(reader)
			require.NoError(t, err)
		}
	})
}
