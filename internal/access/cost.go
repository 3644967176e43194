package access

import "github.com/gompio/gompio/fs/driver"

// cachedRequestBytes is how many bytes a page cache copies in the time of one system call.
const cachedRequestBytes = 4 << 10

// assumedBandwidth stands in when a driver gives a latency but no bandwidth.
const assumedBandwidth = 500 << 20

// Cached reports whether requests end in a local page cache, and so cost only processor time.
func Cached(traits *driver.Traits) bool { return traits.Latency == 0 && traits.Bandwidth == 0 }

// RequestBytes is the fixed cost of a request, as the bytes that could be moved instead.
func RequestBytes(traits *driver.Traits) int64 {
	bandwidth := traits.Bandwidth
	if bandwidth == 0 {
		bandwidth = assumedBandwidth
	}
	return max(cachedRequestBytes, int64(traits.Latency.Seconds()*float64(bandwidth)))
}
