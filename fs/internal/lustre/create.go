package lustre

import (
	"errors"
	"io/fs"
	"log/slog"
	"math"
	"strconv"

	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/internal/diag"
)

// openStriped opens a file, and gives it the striping of the hints if it creates it.
func openStriped(system System, name string, options driver.OpenOptions, flags int) (Descriptor, error) {
	request := requestedLayout(name, options)
	if request == nil {
		return system.Open(name, options, flags)
	}
	fresh := options
	fresh.Exclusive = true
	descriptor, err := system.Open(name, fresh, flags|DelayLayout)
	if errors.Is(err, fs.ErrExist) && !options.Exclusive {
		diag.Explain("the file exists, so it keeps its striping", slog.String("file", name))
		return system.Open(name, options, flags)
	}
	if err != nil {
		return nil, err
	}
	if err = descriptor.IoctlBuffer(setLayout, request); err == nil {
		return descriptor, nil
	}
	warn("the striping hints were refused, so the file has the default layout", name, err.Error())
	if err := descriptor.Close(); err != nil {
		return nil, err
	}
	options.Create = false // an ordinary open for writing gives it the default
	return system.Open(name, options, flags)
}

// requestedLayout encodes the striping hints, or returns nil if they ask for nothing.
func requestedLayout(name string, options driver.OpenOptions) []byte {
	if !options.Create {
		return nil
	}
	number := func(key string, absent, least, most int64) int64 {
		text, ok := options.Hints[key]
		if !ok {
			return absent
		}
		value, err := strconv.ParseInt(text, 10, 64)
		if err != nil || value < least || value > most {
			warn("a striping hint is out of Lustre's range and is ignored", name, key+"="+text)
			return absent
		}
		return value
	}
	size := number("striping_unit", 0, 0, math.MaxUint32&^(stripeUnit-1))
	count := number("striping_factor", 0, -1, maxStripes)
	first := number("start_iodevice", -1, -1, unspecified-1)
	if size == 0 && count == 0 && first == -1 {
		return nil
	}
	if size%stripeUnit != 0 {
		warn("striping_unit is rounded up to a multiple of 64 KiB", name, "striping_unit="+strconv.FormatInt(size, 10))
		size += stripeUnit - size%stripeUnit
	}
	return encodeRequest(uint32(size), uint16(count), uint16(first)) // -1 becomes unspecified
}

func warn(message, name, cause string) {
	diag.Warn(message, slog.String("file", name), slog.String("cause", cause))
}
