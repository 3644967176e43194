//go:build mpi

package cmpi

// #include "host.h"
import "C"

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"unsafe"

	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/comm/group"
	"github.com/gompio/gompio/internal/comm/provider/shm"
	"github.com/gompio/gompio/internal/diag"
)

// Name is the provider's name.
const Name = "mpi"

// A job is what the communicators that descend from one adopted communicator share.
type job struct {
	failed    atomic.Bool // this rank is leaving with an error that the others may not know of
	tagRanges int         // how many one hostComm has
}

// FromC returns a group on a duplicate of the MPI_Comm that handle points to. It is collective.
// If duplicate is not nil, the duplicate's MPI_Comm is stored there; it lasts as long as the group.
func FromC(ctx context.Context, handle, duplicate unsafe.Pointer) (*group.Group, error) {
	if handle == nil {
		return nil, errors.New("the pointer to the MPI_Comm is nil")
	}
	world, err := adopt(ctx, *(*C.MPI_Comm)(handle))
	if err != nil {
		return nil, err
	}
	if duplicate != nil {
		*(*C.MPI_Comm)(duplicate) = world.Backend.(*communicator).handle
	}
	return group.New(ctx, world)
}

// FromFortran is FromC for a Fortran handle.
func FromFortran(ctx context.Context, handle int32) (*group.Group, error) {
	if err := Running(); err != nil {
		return nil, err
	}
	converted := C.cmpi_from_fortran(C.int(handle))
	return FromC(ctx, unsafe.Pointer(&converted), nil)
}

// Running returns an error unless the program is between MPI_Init and MPI_Finalize.
func Running() error {
	if !initialized() || finalized() {
		return errors.New("MPI is not running: call this between MPI_Init and MPI_Finalize")
	}
	return nil
}

func adopt(ctx context.Context, theirs C.MPI_Comm) (*backend.World, error) {
	if C.cmpi_is_null(theirs) {
		return nil, errors.New("the communicator is null")
	}
	var inter, rank, size C.int
	if err := errors.Join(meetHost(), check("MPI_Comm_test_inter", C.PMPI_Comm_test_inter(theirs, &inter))); err != nil {
		return nil, err
	}
	if inter != 0 {
		return nil, errors.New("an intercommunicator cannot open files")
	}
	var ours C.MPI_Comm
	if err := checkNew("MPI_Comm_split", C.cmpi_adopt(theirs, &ours)); err != nil {
		return nil, err
	}
	C.PMPI_Comm_rank(ours, &rank)
	C.PMPI_Comm_size(ours, &size)
	c := newCommunicator(ours, int(rank), &job{tagRanges: tagRanges(theirs)})
	world := &backend.World{Backend: c, Provider: Name, Rank: c.rank, Concurrent: true, Funneled: isFunneled()}
	world.Abandon = func() { c.job.failed.Store(true) }
	if err := c.survey(ctx, world, int(size)); err != nil {
		return nil, errors.Join(err, c.Free())
	}
	return world, nil
}

func tagRanges(comm C.MPI_Comm) int {
	largest := C.cmpi_largest_tag(comm)
	if largest == 0 && Running() == nil {
		largest = C.cmpi_largest_tag(C.cmpi_world())
	}
	return (int(largest) + 1) / tagsPerRange
}

// Max takes the maximum of each word over a communicator of the program's. It is collective.
func Max(ctx context.Context, handle unsafe.Pointer, words []int64) error {
	if err := meetHost(); err != nil {
		return err
	}
	c := communicator{endpoint: endpoint{hostComm: &hostComm{handle: *(*C.MPI_Comm)(handle)}}}
	return c.allreduce(ctx, backend.Foreground, words, 0)
}

// A location is what a rank tells the others when a communicator is adopted.
type location struct {
	leader int64          // the lowest rank of its node
	probe  backend.Handle // from a leader: a segment for its node's ranks to try
}

// survey finds the nodes, and how their ranks can share memory. gompio's own segments come first,
// because releasing a window of the host's waits for every rank, and MPI_Comm_free is expected not to.
// Ranks in separate containers cannot open each other's segments, and use the host's windows.
func (c *communicator) survey(ctx context.Context, world *backend.World, size int) error {
	if size == 1 {
		world.Topology = backend.NewTopology(1, func(int) int { return 0 })
		return nil
	}
	var leader C.int
	if err := checkNew("MPI_Comm_split_type", C.cmpi_node_leader(c.handle, &leader)); err != nil {
		return err
	}
	all := make([]location, size)
	all[c.rank].leader = int64(leader)
	segments, unreachable := shm.Segments{}, error(nil)
	if int(leader) == c.rank {
		memory, handle, withdraw, err := segments.Create(1)
		if unreachable = err; err == nil {
			defer memory.Close()
			defer withdraw()
			all[c.rank].probe = handle
		}
	}
	if err := c.allgather(ctx, bytesOf(all), int(unsafe.Sizeof(all[0]))); err != nil {
		return err
	}
	world.Topology = backend.NewTopology(size, func(rank int) int64 { return all[rank].leader })
	if int(leader) != c.rank {
		memory, err := segments.Open(all[leader].probe, 1)
		if unreachable = err; err == nil {
			defer memory.Close()
		}
	}
	const withoutSegments, withoutProgress = 0, 1
	ranks := []int64{withoutSegments: 0, withoutProgress: 0}
	if world.Funneled && !host.hooked {
		ranks[withoutProgress] = 1
	}
	if unreachable != nil {
		ranks[withoutSegments] = 1
		diag.Explain("sharing memory through the host's windows", slog.Int("rank", c.rank), slog.Any("reason", unreachable))
	}
	err := c.allreduce(ctx, backend.Foreground, ranks, len(ranks))
	if ranks[withoutSegments] == 0 {
		world.Segments = segments
	}
	// Such a rank would hold up the others' background messages for as long as it waits in a call of the host's.
	if ranks[withoutProgress] > 0 && (world.Segments == nil || world.Topology.NodeCount() > 1) {
		world.Concurrent = false
	}
	return err
}

func bytesOf(w []location) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&w[0])), len(w)*int(unsafe.Sizeof(w[0])))
}
