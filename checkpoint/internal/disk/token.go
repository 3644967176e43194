package disk

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"sync"
	"syscall"
	"time"
)

// A token makes the name of a draft unique, and says which process made it and when. Its text ends
// in a checksum, so that nobody else's file is taken for a draft.
type token struct{ Host, Process, Time, Random uint32 }

// running holds the tokens of this process's saves that have not ended.
var running sync.Map

// thisHost is the same for processes that see each other under the same ids.
var thisHost = sync.OnceValue(func() uint32 {
	name, _ := os.Hostname()
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return crc32.ChecksumIEEE([]byte(name + string(boot) + namespace))
})

func newToken() token {
	return token{thisHost(), uint32(os.Getpid()), uint32(time.Now().Unix()), rand.Uint32()}
}

func (t token) String() string {
	raw, _ := binary.Append(nil, binary.BigEndian, t)
	return hex.EncodeToString(binary.BigEndian.AppendUint32(raw, crc32.ChecksumIEEE(raw)))
}

func parseToken(text string) (t token, ok bool) {
	raw, _ := hex.DecodeString(text)
	_, err := binary.Decode(raw, binary.BigEndian, &t)
	return t, err == nil && t.String() == text
}

func (t token) age() time.Duration { return time.Since(time.Unix(int64(t.Time), 0)) }

// ended tells whether the save is over, if this host can know without a look at its files.
func (t token) ended() (ended, known bool) {
	switch {
	case t.Host != thisHost():
		return false, false
	case int(t.Process) == os.Getpid():
		_, live := running.Load(t)
		return !live, true
	}
	// A process with that id may be another one by now, so only its absence tells.
	gone := errors.Is(syscall.Kill(int(t.Process), 0), syscall.ESRCH) || isZombie(t.Process)
	return gone, gone
}

// isZombie tells of a killed process that its parent has yet to wait for. In a container that may be never.
func isZombie(process uint32) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", process))
	return bytes.Contains(status, []byte("\nState:\tZ")) && bytes.Contains(status, []byte("\nThreads:\t1\n"))
}
