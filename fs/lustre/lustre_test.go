package lustre_test

import (
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/fs/driver/drivertest"
	"github.com/gompio/gompio/fs/internal/lustre/lustresim"
	"github.com/gompio/gompio/fs/internal/posix"
	"github.com/gompio/gompio/fs/lustre"
)

type hints = map[string]string

const groupLock = "gompio_lustre_group_lock"

func create(t *testing.T, d driver.Driver, name string, h hints) driver.File {
	f, err := d.Open(name, driver.OpenOptions{Read: true, Write: true, Create: true, Perm: 0o666, Hints: h, Token: 7})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, f.Close()) })
	return f
}

// warnings collects the log for the rest of the test.
func warnings(t *testing.T) *strings.Builder {
	var log strings.Builder
	previous := slog.Default()
	slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
	t.Cleanup(func() { slog.SetDefault(previous) })
	return &log
}

// checkFileSystem is all that both the simulator and a real Lustre must pass.
func checkFileSystem(t *testing.T, d driver.Driver, directory string) {
	for name, extra := range map[string]hints{
		"cached": {}, "direct": {"direct_read": "true", "direct_write": "true"},
		"direct reads": {"direct_read": "true"}, "direct writes": {"direct_write": "true"}, "group lock": {groupLock: "true"},
	} {
		t.Run(name, func(t *testing.T) {
			h := hints{"striping_unit": "65536", "striping_factor": "2"}
			maps.Copy(h, extra)
			file := path.Join(directory, "gompio-stripes")
			t.Cleanup(func() { assert.NoError(t, d.Remove(file)) })
			traits := create(t, d, file, h).Traits()
			if traits.Locking == driver.NoLocks {
				delete(h, groupLock)
			}
			assert.Subset(t, traits.Hints, h, "the hints took effect")
			assert.Contains(t, traits.Hints, "start_iodevice")
			assert.Equal(t, []int64{65536, 65536, 2}, []int64{traits.Alignment, traits.StripeSize, int64(traits.StripeCount)})
			assert.NoError(t, drivertest.Test(drivertest.Target{Driver: d, Directory: directory, Hints: h}))
		})
	}
}

func TestSimulator(t *testing.T) {
	warnings(t)
	for _, flock := range []string{"flock", "noflock"} {
		t.Run(flock, func(t *testing.T) {
			checkFileSystem(t, lustresim.New(lustresim.Config{Flock: flock}).Driver(), "/lustre")
		})
	}
}

func TestMountsWithoutLocksSayWhy(t *testing.T) {
	for _, flock := range []string{"localflock", "noflock"} {
		log := warnings(t)
		traits := create(t, lustresim.New(lustresim.Config{Flock: flock}).Driver(), "data", hints{groupLock: "true"}).Traits()
		assert.Equal(t, driver.NoLocks, traits.Locking)
		assert.Contains(t, traits.NoLocksReason, "mounted with "+flock)
		assert.Equal(t, "false", traits.Hints[groupLock])
		assert.Contains(t, log.String(), "the group lock is not taken")
	}
}

func TestStripingIsReadBack(t *testing.T) {
	for _, c := range []struct {
		hints                  hints
		layout, first, warning string
	}{
		{nil, "0-eof:1x1048576", "0", ""},
		{hints{"striping_unit": "131072", "striping_factor": "3", "start_iodevice": "6"}, "0-eof:3x131072", "6", ""},
		{hints{"striping_factor": "-1"}, "0-eof:8x1048576", "0", ""},
		{hints{"striping_factor": "100"}, "0-eof:8x1048576", "0", ""},
		{hints{"striping_unit": "100000"}, "0-eof:1x131072", "0", "rounded up"},
		{hints{"striping_factor": "65538"}, "0-eof:1x1048576", "0", "striping_factor=65538"},
		{hints{"striping_unit": "4294967296"}, "0-eof:1x1048576", "0", "striping_unit=4294967296"},
		{hints{"striping_factor": "4", "start_iodevice": "8"}, "0-eof:1x1048576", "0", "hints were refused"},
	} {
		log := warnings(t)
		f := create(t, lustresim.New(lustresim.Config{}).Driver(), "data", c.hints)
		assert.Subset(t, f.Traits().Hints, hints{"gompio_lustre_layout": c.layout, "start_iodevice": c.first}, c.hints)
		assert.Contains(t, log.String(), c.warning)
		assert.Equal(t, c.warning == "", log.Len() == 0, log)
		_, err := f.WriteAt([]byte("x"), 0)
		assert.NoError(t, err)
	}
}

func TestFirstOSTMayBeZero(t *testing.T) {
	d := lustresim.New(lustresim.Config{}).Driver()
	create(t, d, "takes OST 0", nil)
	assert.Equal(t, "0", create(t, d, "data", hints{"start_iodevice": "0"}).Traits().Hints["start_iodevice"])
}

func TestExistingFileKeepsItsStriping(t *testing.T) {
	d := lustresim.New(lustresim.Config{}).Driver()
	create(t, d, "data", hints{"striping_factor": "2"})
	assert.Equal(t, "2", create(t, d, "data", hints{"striping_factor": "4"}).Traits().Hints["striping_factor"])
}

func TestCompositeLayout(t *testing.T) {
	d := lustresim.New(lustresim.Config{Default: []lustresim.Component{
		{End: 65536, OnMDT: true}, {End: 131072, StripeSize: 65536, StripeCount: 1}, {StripeSize: 131072, StripeCount: 4, Pool: "flash"},
	}}).Driver()
	traits := create(t, d, "data", nil).Traits()
	assert.Subset(t, traits.Hints, hints{
		"gompio_lustre_layout": "0-65536:mdt,65536-131072:1x65536,131072-eof:4x131072@flash",
		"striping_unit":        "131072", "striping_factor": "4",
	})
	assert.NotContains(t, traits.Hints, "start_iodevice", "the last component has no objects yet")
	assert.NoError(t, drivertest.Test(drivertest.Target{Driver: d, Directory: "/lustre"}))
}

func TestDirectWriteCachesOnlyItsEdges(t *testing.T) {
	page := int64(os.Getpagesize())
	cluster := lustresim.New(lustresim.Config{})
	f := create(t, cluster.Driver(), "data", hints{"direct_write": "true"})
	_, err := posix.WriteFull(f, make([]byte, 4*page+1)[1:], 100)
	require.NoError(t, err)
	assert.Equal(t, []lustresim.Request{
		{Write: true, Offset: 100, Length: page - 100},
		{Write: true, Direct: true, Offset: page, Length: 3 * page},
		{Write: true, Offset: 4 * page, Length: 100},
	}, cluster.Stats().Requests)
}

func TestGroupLockEndsConflicts(t *testing.T) {
	for _, grouped := range []bool{false, true} {
		cluster, h := lustresim.New(lustresim.Config{}), hints{groupLock: fmt.Sprint(grouped)}
		files := []driver.File{create(t, cluster.Driver(), "data", h), create(t, cluster.Driver(), "data", h)}
		for i := range 10 {
			_, err := posix.WriteFull(files[i%2], make([]byte, 65536), int64(i)*65536)
			require.NoError(t, err)
		}
		assert.Equal(t, map[bool]int{false: 9, true: 0}[grouped], cluster.Stats().Conflicts)
	}
}

func TestGroupLockKeepsNeighboursInANewPage(t *testing.T) {
	d, h := lustresim.New(lustresim.Config{}).Driver(), hints{groupLock: "true"}
	files := []driver.File{create(t, d, "data", h), create(t, d, "data", h), create(t, d, "data", h)}
	for i, offset := range []int64{0, 8, 4} {
		_, err := posix.WriteFull(files[i], []byte(strings.Repeat("abc"[i:i+1], 3)), offset)
		require.NoError(t, err)
	}
	got := make([]byte, 20)
	n, _ := posix.ReadFull(files[0], got, 0)
	assert.Equal(t, "aaa\x00ccc\x00bbb", string(got[:n]))
}

func TestWidePartThatDoesNotExistYet(t *testing.T) {
	d := lustresim.New(lustresim.Config{Default: []lustresim.Component{
		{End: 1 << 20, StripeSize: 65536, StripeCount: 1}, {StripeSize: 1 << 20, StripeCount: -1},
	}}).Driver()
	f := create(t, d, "data", nil)
	assert.Zero(t, f.Traits().StripeCount, "the narrow part must not limit the aggregators")
	assert.EqualValues(t, 1<<20, f.Traits().Alignment)
	_, err := f.WriteAt([]byte("x"), 1<<20)
	require.NoError(t, err)
	assert.Equal(t, 8, create(t, d, "data", nil).Traits().StripeCount)
}

func TestSecondGroupIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := lustresim.New(lustresim.Config{}).Driver()
		create(t, d, "data", hints{groupLock: "true"})
		_, err := d.Open("data", driver.OpenOptions{Write: true, Hints: hints{groupLock: "true"}, Token: 8})
		assert.ErrorIs(t, err, syscall.EBUSY)
	})
}

func TestRanksOfOneClientJoinAGroup(t *testing.T) {
	d := lustresim.New(lustresim.Config{Crowded: true}).Driver()
	assert.Equal(t, "true", create(t, d, "data", hints{groupLock: "true"}).Traits().Hints[groupLock])
}

func TestOffLustre(t *testing.T) {
	log, directory := warnings(t), t.TempDir()
	h := hints{"striping_factor": "2"}
	assert.NotContains(t, create(t, lustre.New(), directory+"/data", h).Traits().Hints, "striping_factor")
	assert.Contains(t, log.String(), "not on Lustre")
	assert.NoError(t, drivertest.Test(drivertest.Target{Driver: lustre.New(), Directory: directory, Hints: h}))
}
