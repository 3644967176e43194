package mpiio_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/datatype"
	"github.com/gompio/gompio/mpiio"
)

// Each of three ranks writes one column of a table.
func Example() {
	folder, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, "table")

	err = comm.Run(context.Background(), 3, func(ctx context.Context, c *comm.Comm) (err error) {
		f, err := mpiio.Open(ctx, c, path, mpiio.WriteOnly|mpiio.Create)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, f.Close(ctx)) }()

		column := datatype.Must(datatype.Resized(datatype.Byte, 0, int64(c.Size())))
		view := mpiio.View{Displacement: int64(c.Rank()), Etype: datatype.Byte, Filetype: column}
		if err := f.SetView(ctx, view); err != nil {
			return err
		}
		_, err = f.WriteAll(ctx, mpiio.Slice([]byte{'a' + byte(c.Rank()), 'A' + byte(c.Rank())}))
		return err
	})
	table, _ := os.ReadFile(path)
	fmt.Println(string(table), err)
	// Output: abcABC <nil>
}

func ExampleClass() {
	err := mpiio.Delete("no-such-file")
	fmt.Println(err)
	fmt.Println(mpiio.ClassOf(err), errors.Is(err, mpiio.ErrNoSuchFile), errors.Is(err, os.ErrNotExist))
	// Output:
	// delete no-such-file: no such file or directory
	// MPI_ERR_NO_SUCH_FILE true true
}
