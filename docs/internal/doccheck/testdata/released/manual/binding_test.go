package heat

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/comm/transporttest"
	"github.com/gompio/gompio/docs/internal/doccheck/testdata/released/manual/gompi"
)

type adapter struct{ *gompi.Communicator } // It has Rank and Size already.

func (a adapter) Send(to, tag int, data []byte) error {
	a.SendBytes(data, to, tag)
	return nil
}

func (a adapter) Recv(from, tag int, buf []byte) error {
	a.RecvPreallocBytes(buf, from, tag)
	return nil
}

func useBinding(ctx context.Context, world *gompi.Communicator) error {
	c, err := comm.New(adapter{world})
	if err != nil {
		return err
	}
	err = transporttest.Check(ctx, c) // Or mpiio.Open(ctx, c, ...).
	return errors.Join(err, c.Free())
}

func ExampleNew() {
	var ranks sync.WaitGroup
	for _, world := range gompi.NewWorld(2) {
		ranks.Go(func() { fmt.Println(useBinding(context.Background(), world)) })
	}
	ranks.Wait()
	// Output:
	// <nil>
	// <nil>
}

type myFabric struct{}

func (myFabric) String() string { return "our own interconnect" }

func (myFabric) Join(ctx context.Context) (comm.Transport, error) { return dial(ctx) }

func init() { comm.Register("myfabric", myFabric{}) }

func dial(context.Context) (comm.Transport, error) { return adapter{gompi.NewWorld(1)[0]}, nil }

func ExampleRegister() {
	// With GOMPIO_PROVIDER=myfabric in the environment, this prints "myfabric".
	err := comm.Run(context.Background(), 1, func(_ context.Context, c *comm.Comm) error {
		fmt.Println(c.Provider())
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: local
}
