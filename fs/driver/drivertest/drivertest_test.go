package drivertest_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"

	"github.com/gompio/gompio/fs/aferofs"
	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/fs/driver/drivertest"
)

func ExampleTest() {
	err := drivertest.Test(drivertest.Target{Driver: aferofs.New(afero.NewMemMapFs()), Directory: "/scratch"})
	fmt.Println(err)
	// Output: <nil>
}

type lockable interface {
	driver.File
	driver.Locker
}

type flawed struct {
	driver.Driver
	spoil func(lockable) driver.File
}

func (d flawed) Open(name string, options driver.OpenOptions) (driver.File, error) {
	f, err := d.Driver.Open(name, options)
	if err != nil {
		return nil, err
	}
	return d.spoil(f.(lockable)), nil
}

type (
	pretendLocks      struct{ lockable }
	shrinkingAllocate struct{ lockable }
	oneIdentity       struct{ lockable }
)

func (pretendLocks) Lock(context.Context, int64, int64, bool) error { return nil }

func (f shrinkingAllocate) Allocate(size int64) error { return f.Truncate(size) }

func (oneIdentity) Traits() driver.Traits { return driver.Traits{ID: 1} }

func TestFlawsAreCaught(t *testing.T) {
	for check, spoil := range map[string]func(lockable) driver.File{
		"locks exclude: ": func(f lockable) driver.File { return pretendLocks{f} },
		"allocate: ":      func(f lockable) driver.File { return shrinkingAllocate{f} },
		"identity: ":      func(f lockable) driver.File { return oneIdentity{f} },
	} {
		target := drivertest.Target{Driver: flawed{aferofs.New(afero.NewMemMapFs()), spoil}, Directory: "/scratch"}
		assert.ErrorContains(t, drivertest.Test(target), check)
	}
}
