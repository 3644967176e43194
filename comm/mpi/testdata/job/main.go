//go:build mpi

// Job is one rank of the tests of the MPI provider. Its arguments are a mode and a folder.
package main

/*
#include <mpi.h>
#include <stdlib.h>

static MPI_Comm world(void) { return MPI_COMM_WORLD; }
static MPI_Fint to_fortran(MPI_Comm c) { return MPI_Comm_c2f(c); }
static int send_bytes(void *p, int n, int to, int tag) { return MPI_Ssend(p, n, MPI_BYTE, to, tag, MPI_COMM_WORLD); }
static int receive_bytes(void *p, int n, int from, int tag) { return MPI_Recv(p, n, MPI_BYTE, from, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE); }
static int any_message(MPI_Comm c) { int found; MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, c, &found, MPI_STATUS_IGNORE); return found; }
*/
import "C"

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"time"
	"unsafe"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/comm/mpi"
	"github.com/gompio/gompio/comm/transporttest"
	"github.com/gompio/gompio/conformance"
	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/mpiio"
)

func init() { runtime.LockOSThread() }

func main() {
	ctx, mode := context.Background(), os.Args[1]
	var err error
	switch mode {
	case "world":
		err = comm.Run(ctx, 1, suites)
	case "straggler":
		err = outlast(ctx)
	case "deserter":
		err = comm.Run(ctx, 1, desert)
	default:
		C.MPI_Init(nil, nil)
		if err = map[string]func(context.Context) error{"handles": handles, "binding": binding}[mode](ctx); err == nil {
			C.MPI_Finalize()
			C.exit(0) // MPICH takes leave of its launcher in an exit handler.
		}
	}
	if err != nil {
		log.Fatal(err)
	}
}

// suites runs the scenarios that the arguments after the folder name, or all.
func suites(ctx context.Context, c *comm.Comm) error {
	if err := transporttest.Check(ctx, c); err != nil {
		return err
	}
	summary, err := conformance.CheckJob(ctx, c, conformance.Config{Dir: os.Args[2], Patterns: os.Args[3:]})
	if err == nil && c.Rank() == 0 {
		fmt.Printf("%s: %d passed\n", c.Provider(), summary.Passed)
	}
	return err
}

// outlast has rank 0 go on working after the others have ended.
func outlast(ctx context.Context) error {
	var rank int
	err := comm.Run(ctx, 1, func(_ context.Context, c *comm.Comm) error {
		rank = c.Rank()
		return nil
	})
	if rank == 0 {
		time.Sleep(500 * time.Millisecond)
		fmt.Println("rank 0 is still here")
	}
	return err
}

// desert has one rank fail with a file open, while the others wait for it.
func desert(ctx context.Context, c *comm.Comm) error {
	f, err := mpiio.Open(ctx, c, filepath.Join(os.Args[2], "deserted"), mpiio.Create|mpiio.WriteOnly)
	if err == nil {
		err = f.Close(ctx)
	}
	if err == nil && c.Rank() == 1 {
		err = errors.New("rank 1 gives up")
	}
	if err != nil {
		return err
	}
	return c.Barrier(ctx)
}

// handles adopts a communicator of the program's, under plain MPI_Init.
func handles(ctx context.Context) error {
	var rank C.int
	var reversed C.MPI_Comm
	C.MPI_Comm_rank(C.world(), &rank)
	C.MPI_Comm_split(C.world(), 0, -rank, &reversed)

	c, err := mpi.FromC(ctx, unsafe.Pointer(&reversed))
	if err != nil {
		return err
	}
	defer c.Free()

	if c.Rank() != c.Size()-1-int(rank) {
		return fmt.Errorf("world rank %d has rank %d in the reversed communicator", rank, c.Rank())
	}
	if err := staysApart(ctx, c, reversed); err != nil {
		return err
	}
	C.MPI_Comm_free(&reversed)
	world, err := mpi.FromFortran(ctx, int32(C.to_fortran(C.world())))
	if err != nil {
		return err
	}
	defer world.Free()
	if err := writeWhileReceiving(ctx, world); err != nil {
		return err
	}
	return suites(ctx, c)
}

// staysApart checks that the program cannot see a message of gompio's that is on its way.
func staysApart(ctx context.Context, c *comm.Comm, theirs C.MPI_Comm) (err error) {
	if c.Rank() == 0 {
		err = c.Send(ctx, 1, 0, []byte{1})
	}
	C.MPI_Barrier(theirs)
	if C.any_message(theirs) != 0 {
		return errors.New("the program sees gompio's message")
	}
	if c.Rank() == 1 {
		_, err = c.Recv(ctx, 0, 0, make([]byte, 1))
	}
	return err
}

// writeWhileReceiving blocks rank 0 in the program's own MPI_Recv until rank 1's write is over.
func writeWhileReceiving(ctx context.Context, c *comm.Comm) error {
	f, err := mpiio.Open(ctx, c, filepath.Join(os.Args[2], "overlap"), mpiio.Create|mpiio.WriteOnly|mpiio.DeleteOnClose)
	if err != nil {
		return err
	}
	dealt := datatype.Must(datatype.Resized(datatype.Byte, 0, int64(c.Size())))
	if err := f.SetView(ctx, mpiio.View{Displacement: int64(c.Rank()), Etype: datatype.Byte, Filetype: dealt}); err != nil {
		return err
	}
	request, err := f.IWriteAll(ctx, mpiio.Slice(make([]byte, 100000)))
	if err != nil {
		return err
	}
	if c.Rank() == 0 {
		C.receive_bytes(nil, 0, 1, 0)
	}
	_, err = request.Wait(ctx)
	if c.Rank() == 1 {
		C.send_bytes(nil, 0, 0, 0)
	}
	return errors.Join(err, f.Close(ctx))
}

// strict is a binding of four methods, with the limits of the real ones. Like them it hands C an
// untyped pointer, for which cgo examines the whole object that the buffer lies in.
type strict struct{ rank, size C.int }

func (s strict) Rank() int { return int(s.rank) }
func (s strict) Size() int { return int(s.size) }

func (s strict) Send(to, tag int, data []byte) error {
	s.insist(to)
	first := unsafe.Pointer(&data[0])
	return outcome(C.send_bytes(first, C.int(len(data)), C.int(to), C.int(tag)))
}

func (s strict) Recv(from, tag int, buf []byte) error {
	s.insist(from)
	first := unsafe.Pointer(&buf[0])
	return outcome(C.receive_bytes(first, C.int(len(buf)), C.int(from), C.int(tag)))
}

func (s strict) insist(peer int) {
	var onMain C.int
	if C.MPI_Is_thread_main(&onMain); onMain == 0 || peer == s.Rank() {
		log.Fatal("the binding was called off the main thread, or for the rank itself")
	}
}

func outcome(code C.int) error {
	if code != C.MPI_SUCCESS {
		return fmt.Errorf("MPI error %d", code)
	}
	return nil
}

func binding(ctx context.Context) error {
	var s strict
	C.MPI_Comm_rank(C.world(), &s.rank)
	C.MPI_Comm_size(C.world(), &s.size)
	c, err := comm.New(s)
	if err != nil {
		return err
	}
	defer c.Free()
	state := &struct {
		comm *comm.Comm
		halo [1000]byte
	}{comm: c}
	if err := c.Broadcast(ctx, 0, state.halo[:]); err != nil {
		return err
	}
	return suites(ctx, c)
}
