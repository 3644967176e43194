package comm

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/comm/group"
	"github.com/gompio/gompio/internal/comm/launch"
	"github.com/gompio/gompio/internal/comm/provider/binding"
)

// Transport is the least that gompio needs of a message layer, such as a Go binding of MPI.
//
// Send may wait for the matching Recv. Messages from one rank to another must arrive in order.
// Gompio calls only from the goroutine that called it, and uses the one tag 32001, which the
// application must leave alone. No message is empty, longer than 512 KiB or addressed to its sender,
// and Recv's buffer has exactly the message's length. The buffers may be passed to C, but must not be kept.
//
// Calls over a Transport ignore the cancellation of their context, and what happens when a rank
// dies is up to the transport. Each rank counts as a node of its own. A split collective does all
// its work in the call that begins it. A nonblocking collective is independent I/O, whose errors the
// ranks agree on at the next blocking collective. The shared file pointer lives in a hidden file.
type Transport interface {
	Rank() int
	Size() int
	Send(to, tag int, data []byte) error
	Recv(from, tag int, buf []byte) error
}

// New returns the communicator of a transport's ranks. Call it once for a transport, and use Dup
// for more. Its provider is called "binding".
func New(t Transport) (*Comm, error) {
	world, err := binding.World("binding", t)
	if err != nil {
		return nil, err
	}
	g, err := group.New(context.Background(), world)
	return (*Comm)(g), err
}

// Provider is a way to join a job that [Run] does not know by itself.
type Provider interface {
	// Join returns this process's end of the job. If the transport is an io.Closer, Run closes it
	// after the body has returned.
	Join(ctx context.Context) (Transport, error)
}

// Register lets GOMPIO_PROVIDER=name select p. Call it from an init function. If p is a
// fmt.Stringer, that is its description. Register panics if the name is empty or taken.
func Register(name string, p Provider) {
	name = launch.ProviderName(name)
	if _, taken := backend.Lookup(name); taken || name == "" || p == nil {
		panic(fmt.Sprintf("comm.Register: provider %q is nil, or its name is empty or taken", name))
	}
	description := "registered by the program"
	if stringer, ok := p.(fmt.Stringer); ok {
		description = stringer.String()
	}
	backend.Register(backend.Provider{
		Name: name, Description: description, Capabilities: backend.Capabilities{MultiNode: true},
		Join: func(ctx context.Context, _ *backend.Job) (*backend.World, error) {
			t, err := p.Join(ctx)
			if err != nil {
				return nil, err
			}
			world, err := binding.World(name, t)
			if closer, ok := t.(io.Closer); ok && err != nil {
				return nil, errors.Join(err, closer.Close())
			} else if ok {
				world.Leave = func(error) error { return closer.Close() }
			}
			return world, err
		},
	})
}
