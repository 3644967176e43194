package lustre

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"syscall"

	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/fs/internal/posix"
)

// A window is whole stripes, and at least the usual size of one request to an OST.
const (
	smallestWindow = 4 << 20
	largestWindow  = 16 << 20
)

// Name is the driver's name.
const Name = "lustre"

// Open opens a file through a Lustre client.
func Open(system System, name string, options driver.OpenOptions) (driver.File, error) {
	grouped := options.Hints["gompio_lustre_group_lock"] == "true"
	flags := 0
	if grouped {
		flags = syscall.O_NONBLOCK // another group's lock then fails the call, and does not hang it
	}
	descriptor, err := openStriped(system, name, options, flags)
	if err != nil {
		return nil, err
	}
	f := &file{Descriptor: descriptor, traits: descriptor.Traits()}
	f.traits.Window, f.traits.Hints, f.traits.Mappable = smallestWindow, map[string]string{}, false
	if grouped && (f.traits.Locking == driver.NoLocks || !f.traits.Readable) {
		warn("the group lock is not taken, since writes of part of a page would be unsafe", name, cmp.Or(f.traits.NoLocksReason, "the file may not be read"))
		grouped = false
	}
	err = f.describeLayout(name)
	if err == nil {
		err = f.openDirect(system, name, options, grouped, flags)
	}
	if err == nil && grouped {
		err = f.joinGroup(options.Token)
	}
	if err != nil {
		_ = f.Close() // nothing was written
		return nil, err
	}
	f.traits.Hints["direct_read"] = strconv.FormatBool(f.directRead)
	f.traits.Hints["direct_write"] = strconv.FormatBool(f.directWrite)
	f.traits.Hints["gompio_lustre_group_lock"] = strconv.FormatBool(grouped)
	return f, nil
}

var layoutBuffers = sync.Pool{New: func() any { return new([maxLayoutSize]byte) }}

// describeLayout reports the striping that the file has, whatever was asked for.
func (f *file) describeLayout(name string) error {
	buffer := layoutBuffers.Get().(*[maxLayoutSize]byte)
	defer layoutBuffers.Put(buffer)
	n, err := f.GetAttribute(LayoutAttribute, buffer[:])
	switch {
	case errors.Is(err, syscall.ENODATA):
		return nil // it has never been opened for writing
	case errors.Is(err, errors.ErrUnsupported):
		warn("the lustre driver was named for a file that is not on Lustre", name, err.Error())
		return nil
	case errors.Is(err, syscall.EACCES):
		warn("the layout may not be read, so I/O is not aligned to stripes", name, err.Error())
		return nil
	case err != nil:
		return fmt.Errorf("read the Lustre layout: %w", err)
	}
	components, err := decodeLayout(buffer[:n])
	if err != nil {
		warn("the layout is not understood, so I/O is not aligned to stripes", name, err.Error())
		return nil
	}
	f.traits.Hints["gompio_lustre_layout"] = components.String()
	if bulk, ok := components.bulk(); ok {
		describeStripes(&f.traits, bulk)
	}
	return nil
}

func describeStripes(traits *driver.Traits, c component) {
	traits.Alignment = c.stripeSize
	stripes := (smallestWindow + c.stripeSize - 1) / c.stripeSize
	traits.Window = min(stripes*c.stripeSize, largestWindow)
	traits.Hints["striping_unit"] = strconv.FormatInt(c.stripeSize, 10)
	if c.stripeCount == 0 || c.stripeCount > maxStripes {
		return // The count is not chosen yet, so any number of aggregators may do.
	}
	traits.StripeSize, traits.StripeCount = c.stripeSize, c.stripeCount
	traits.Hints["striping_factor"] = strconv.Itoa(c.stripeCount)
	if c.firstOST >= 0 {
		traits.Hints["start_iodevice"] = strconv.Itoa(c.firstOST)
	}
}

// openDirect opens the second descriptor that direct I/O needs. A group lock needs it too,
// since under one the clients' caches are not kept coherent.
func (f *file) openDirect(system System, name string, options driver.OpenOptions, grouped bool, flags int) error {
	read := grouped || options.Hints["direct_read"] == "true"
	write := grouped || options.Hints["direct_write"] == "true"
	if !read && !write {
		return nil
	}
	options.Create = false
	direct, err := system.Open(name, options, flags|posix.DirectFlag)
	if err != nil && !grouped {
		warn("direct I/O was refused, so the page cache is used", name, err.Error())
		return nil
	}
	if err != nil {
		return fmt.Errorf("open for the direct I/O that a group lock needs: %w", err)
	}
	f.direct, f.directRead, f.directWrite = direct, read, write
	if direct.Stat().Inode != f.Stat().Inode {
		return fmt.Errorf("the file was replaced while it was being opened: %w", syscall.ESTALE)
	}
	return nil
}
