package aferofs_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/afero"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/fs/aferofs"
	"github.com/gompio/gompio/mpiio"
)

func Example() {
	memory := afero.NewMemMapFs()
	err := comm.RunLocal(context.Background(), 4, func(ctx context.Context, c *comm.Comm) error {
		f, err := mpiio.Open(ctx, c, "data", mpiio.WriteOnly|mpiio.Create, mpiio.WithDriver(aferofs.New(memory)))
		if err != nil {
			return err
		}
		_, err = f.WriteAtAll(ctx, int64(c.Rank()), mpiio.Slice([]byte{'a' + byte(c.Rank())}))
		return errors.Join(err, f.Close(ctx))
	})
	content, readErr := afero.ReadFile(memory, "data")
	fmt.Println(string(content), errors.Join(err, readErr))
	// Output: abcd <nil>
}
