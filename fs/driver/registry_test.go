package driver_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"

	"github.com/gompio/gompio/fs/aferofs"
	"github.com/gompio/gompio/fs/driver"
	_ "github.com/gompio/gompio/fs/lustre"
	_ "github.com/gompio/gompio/fs/nfs"
	"github.com/gompio/gompio/fs/ufs"
)

// scratch keeps the files under /scratch/ in memory.
type scratch struct{ driver.Driver }

func (scratch) Name() string { return "scratch" }

func (scratch) Detect(name string) bool { return strings.HasPrefix(name, "/scratch/") }

func init() { driver.Register(scratch{aferofs.New(afero.NewMemMapFs())}) }

func Example() {
	d, found := driver.Detect("/scratch/field.bin")
	fmt.Println(d.Name(), found)
	// Output: scratch true
}

type renamed struct {
	driver.Driver
	name string
}

func (d renamed) Name() string { return d.name }

func TestRegistry(t *testing.T) {
	var names []string
	for _, d := range driver.All() {
		names = append(names, d.Name())
		found, ok := driver.Lookup(strings.ToUpper(d.Name()))
		assert.True(t, ok)
		assert.Equal(t, d, found)
	}
	assert.Subset(t, names, []string{"ufs", "gpfs", "nfs", "lustre", "scratch"})
	_, ok := driver.Lookup("pvfs2")
	assert.False(t, ok)
}

func TestRegisterRefusesBadNames(t *testing.T) {
	for _, name := range []string{"scratch", "", "Mine", "a:b", "9p"} {
		assert.Panics(t, func() { driver.Register(renamed{ufs.New(), name}) }, name)
	}
}

func TestProgramMayTakeABuiltInName(t *testing.T) {
	before, mine := len(driver.All()), renamed{ufs.New(), "daos"}
	if d, _ := driver.Lookup("daos"); d != mine {
		driver.Register(mine)
	}
	d, _ := driver.Lookup("daos")
	assert.Equal(t, mine, d)
	assert.Len(t, driver.All(), before)
}
