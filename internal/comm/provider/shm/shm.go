// Package shm joins the processes of one node through shared memory. It is a provider by itself,
// and the near link of those that cross nodes.
package shm

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"

	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/comm/provider/wire"
)

// Name is the provider's name.
const Name = "shm"

func init() {
	backend.Register(backend.Provider{
		Name:         Name,
		Description:  "processes on one machine, over shared memory",
		Capabilities: backend.Capabilities{SharedMemory: true, Concurrent: true, Counters: true, FailureDetection: true},
		Check:        Check,
		NeedsPMI:     true,
		Join:         Join,
	})
}

// Segments shares memory that vanishes with its last user, however that ends.
type Segments struct{}

func descriptorPath(process, descriptor int64) string {
	return fmt.Sprintf("/proc/%d/fd/%d", process, descriptor)
}

// Check says why processes cannot share memory here, by trying it.
func Check() error {
	if _, err := reach(); err != nil {
		return err
	}
	created, handle, withdraw, err := Segments{}.Create(os.Getpagesize())
	if err != nil {
		return err
	}
	defer withdraw()
	defer created.Close()
	opened, err := Segments{}.Open(handle, os.Getpagesize())
	if err != nil {
		return err
	}
	return opened.Close()
}

// NodeIdentity is equal on processes that can share memory. One that cannot is a node by itself.
func NodeIdentity() []byte {
	text, err := reach()
	if err != nil {
		text = rand.Text()
	}
	sum := sha256.Sum256([]byte(text))
	return sum[:16]
}

// Join joins a job whose ranks are all on one node.
func Join(ctx context.Context, job *backend.Job) (*backend.World, error) {
	if nodes := job.Topology.NodeCount(); nodes > 1 {
		return nil, fmt.Errorf("the ranks are on %d nodes, and shared memory reaches only one", nodes)
	}
	endpoint := wire.New(job.Rank, job.Topology)
	near, err := NewLink(ctx, job, endpoint)
	if err != nil {
		return nil, err
	}
	world := endpoint.Start(near, nil)
	world.Provider = Name
	return world, nil
}
