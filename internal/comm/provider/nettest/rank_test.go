package nettest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/comm/transporttest"
	"github.com/gompio/gompio/conformance"
	"github.com/gompio/gompio/internal/comm/group"
)

// TestMain turns the test binary into a rank when NETTEST_ROLE names what it should do.
func TestMain(m *testing.M) {
	role := roles[os.Getenv("NETTEST_ROLE")]
	if role == nil {
		os.Exit(m.Run())
	}
	err := comm.Run(context.Background(), 1, func(ctx context.Context, c *comm.Comm) error {
		if c.Rank() == 0 {
			fmt.Printf("provider %s on nodes %v\n", c.Provider(), (*group.Group)(c).Nodes())
		}
		return role(ctx, c)
	})
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

var roles = map[string]func(context.Context, *comm.Comm) error{
	"suite": transporttest.Check,
	"conform": func(ctx context.Context, c *comm.Comm) error {
		summary, err := conformance.CheckJob(ctx, c, conformance.Config{
			Dir: os.Getenv("NETTEST_DIR"), Patterns: strings.Fields(os.Getenv("NETTEST_PATTERNS")),
		})
		if err == nil && c.Rank() == 0 {
			fmt.Printf("%d scenarios passed\n", summary.Passed)
		}
		return err
	},
	"kill": func(ctx context.Context, c *comm.Comm) error {
		return survive(ctx, c, allToAll, func() error {
			_ = os.Remove(fmt.Sprintf("/dev/shm/%d:%d:0", os.Getpid(), os.Getuid())) // libfabric's shm would leave it
			return syscall.Kill(os.Getpid(), syscall.SIGKILL)
		})
	},
	"cut": func(ctx context.Context, c *comm.Comm) error {
		return survive(ctx, c, allToAll, cut)
	},
	"cut while idle": func(ctx context.Context, c *comm.Comm) error {
		return survive(ctx, c, awaitNextNode, cut)
	},
}

func cut() error { return exec.Command("sh", "-c", os.Getenv("NETTEST_CUT")).Run() }

func awaitNextNode(ctx context.Context, c *comm.Comm) error {
	_, err := c.Recv(ctx, (c.Rank()+2)%c.Size(), 0, nil)
	return err
}

// survive has rank 1 cause a disaster while all ranks work, and prints what each one hears.
func survive(ctx context.Context, c *comm.Comm, work func(context.Context, *comm.Comm) error, disaster func() error) error {
	if err := allToAll(ctx, c); err != nil {
		return err
	}
	err := c.Barrier(ctx) // A slow rank may meet the disaster here already.
	if c.Rank() == 1 && err == nil {
		time.Sleep(100 * time.Millisecond) // for the others to start their work
		if err := disaster(); err != nil {
			return err
		}
	}
	start := time.Now()
	for err == nil && time.Since(start) < time.Minute {
		err = work(ctx, c)
	}
	blamed, ok := errors.AsType[*comm.RankError](err)
	if !ok {
		return fmt.Errorf("no rank was blamed: %w", err)
	}
	fmt.Printf("rank %d blames rank %d after %d ms: %v\n", c.Rank(), blamed.Rank, time.Since(start).Milliseconds(), err)
	return nil
}

func allToAll(ctx context.Context, c *comm.Comm) error {
	var sends, receives []group.Message
	for peer := range c.Size() {
		if peer != c.Rank() {
			sends = append(sends, group.Message{Peer: peer, Data: make([]byte, 100<<10)})
			receives = append(receives, group.Message{Peer: peer, Data: make([]byte, 100<<10)})
		}
	}
	return (*group.Group)(c).Exchange(ctx, sends, receives)
}
