package tcp

import (
	"context"
	"errors"
	"log/slog"

	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/comm/provider/shm"
	"github.com/gompio/gompio/internal/comm/provider/wire"
	"github.com/gompio/gompio/internal/diag"
)

func init() { backend.Register(provider) }

var provider = NewProvider("tcp", "TCP between nodes, shared memory within them",
	func(ctx context.Context, job *backend.Job, receiver Receiver) (wire.Link, error) {
		return Listen(ctx, job, receiver)
	})

// An Opener makes the link between nodes. It is collective on the job.
type Opener func(context.Context, *backend.Job, Receiver) (wire.Link, error)

// NewProvider returns a provider that uses open's link between nodes and shared memory within them.
func NewProvider(name, description string, open Opener) backend.Provider {
	return backend.Provider{
		Name: name, Description: description, NeedsPMI: true,
		Capabilities: backend.Capabilities{MultiNode: true, SharedMemory: true, Concurrent: true, Counters: true, FailureDetection: true},
		Join: func(ctx context.Context, job *backend.Job) (*backend.World, error) {
			world, err := join(ctx, job, open)
			if err == nil {
				world.Provider = name
			}
			return world, err
		},
	}
}

func join(ctx context.Context, job *backend.Job, open Opener) (*backend.World, error) {
	if job.Topology.NodeCount() == 1 {
		return joinAsSeparateNodes(ctx, job, open)
	}
	endpoint := wire.New(job.Rank, job.Topology)
	near, err := shm.NewLink(ctx, job, endpoint)
	if err != nil {
		return nil, err
	}
	far, err := open(ctx, job, endpoint)
	if err != nil {
		return nil, errors.Join(err, near.Close())
	}
	return endpoint.Start(near, far), nil
}

// joinAsSeparateNodes serves a job on one node, which gets a network provider only by asking for
// it. With shared memory within the node, it would never use what it asked for.
func joinAsSeparateNodes(ctx context.Context, job *backend.Job, open Opener) (*backend.World, error) {
	if job.Rank == 0 {
		diag.Explain("every rank counts as a node", slog.String("why", "a network provider was asked for on one node"))
	}
	endpoint := wire.New(job.Rank, backend.NewTopology(job.Topology.Size(), func(rank int) int { return rank }))
	far, err := open(ctx, job, endpoint)
	if err != nil {
		return nil, err
	}
	return endpoint.Start(nil, far), nil
}
