//go:build ofi

package ofi

/*
#cgo LDFLAGS: -lfabric
#include <rdma/fi_errno.h>
#include <stdlib.h>
#include "fabric.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"unsafe"
)

// An endpoint is libfabric's, with its buffers. Only one goroutine at a time may use it.
type endpoint struct {
	c           *C.fabric
	completions [C.FABRIC_BATCH]C.fabric_completion
	slots       [][]byte
}

type address = C.fi_addr_t

// fabricError is a libfabric error number.
type fabricError C.int

const errBusy fabricError = C.FI_EAGAIN

func (e fabricError) Error() string { return C.GoString(C.fi_strerror(C.int(e))) }

func check(result C.int) error {
	if result < 0 {
		return fabricError(-result)
	}
	return nil
}

// opening keeps one goroutine from saving the signal handlers that another's provider has set.
var opening sync.Mutex

// socketProviders run over the kernel's IP stack and offer one endpoint for each interface.
var socketProviders = []string{"tcp", "net", "sockets", "udp"}

// openEndpoint takes libfabric's first offer. Of those over sockets it takes only the ones at ip.
func openEndpoint(ip netip.Addr, slots, slotBytes int, tag uint64) (*endpoint, error) {
	opening.Lock()
	defer opening.Unlock()
	var list *C.struct_fi_info
	if err := check(C.fabric_list(C.bool(ip.IsLoopback()), &list)); err != nil {
		return nil, noOffer(ip, err.Error())
	}
	defer C.fi_freeinfo(list)
	info := list
	for info != nil && !suits(info, ip, slotBytes) {
		info = info.next
	}
	if info == nil {
		return nil, noOffer(ip, "none is on that address")
	}
	e := &endpoint{c: (*C.fabric)(C.calloc(1, C.sizeof_fabric))}
	if format := uint64(info.ep_attr.mem_tag_format); format != 0 {
		tag &= format // never beyond the bits that the provider matches
	}
	if err := check(C.fabric_open(e.c, info, C.int(slots), C.size_t(slotBytes), C.uint64_t(tag))); err != nil {
		defer e.close()
		return nil, fmt.Errorf("%s with provider %s: %w", C.GoString(e.c.failed_call), providerName(info), err)
	}
	e.slots = slices.Collect(slices.Chunk(unsafe.Slice((*byte)(unsafe.Pointer(e.c.memory)), slots*slotBytes), slotBytes))
	return e, nil
}

func noOffer(ip netip.Addr, why string) error {
	return fmt.Errorf("libfabric has no provider of reliable tagged messages for a job on %s with FI_PROVIDER=%q and FI_PROVIDER_PATH=%q (%s); fi_info -l lists its providers",
		ip, os.Getenv("FI_PROVIDER"), os.Getenv("FI_PROVIDER_PATH"), why)
}

func providerName(info *C.struct_fi_info) string { return C.GoString(info.fabric_attr.prov_name) }

func suits(info *C.struct_fi_info, ip netip.Addr, slotBytes int) bool {
	core, _, _ := strings.Cut(providerName(info), ";")
	return uint64(info.ep_attr.max_msg_size) >= uint64(slotBytes) && (!slices.Contains(socketProviders, core) || sourceOf(info) == ip)
}

func sourceOf(info *C.struct_fi_info) netip.Addr {
	switch {
	case info.src_addr == nil:
	case info.addr_format == C.FI_SOCKADDR_IN:
		return netip.AddrFrom4(*(*[4]byte)(unsafe.Pointer(&(*C.struct_sockaddr_in)(info.src_addr).sin_addr)))
	case info.addr_format == C.FI_SOCKADDR_IN6:
		return netip.AddrFrom16(*(*[16]byte)(unsafe.Pointer(&(*C.struct_sockaddr_in6)(info.src_addr).sin6_addr)))
	}
	return netip.Addr{}
}

func (e *endpoint) provider() string { return providerName(e.c.info) }
func (e *endpoint) domain() string   { return C.GoString(e.c.info.domain_attr.name) }

func (e *endpoint) name() []byte {
	return C.GoBytes(unsafe.Pointer(&e.c.name), C.int(e.c.name_bytes))
}

// resolve turns another endpoint's name into an address to send to.
func (e *endpoint) resolve(name []byte) (to address, err error) {
	var padded [C.FABRIC_NAME_BYTES + 1]byte // libfabric takes no length
	if copy(padded[:], name) > C.FABRIC_NAME_BYTES {
		return 0, errors.New("its libfabric address is too long")
	}
	err = check(C.fabric_resolve(e.c, unsafe.Pointer(&padded), &to))
	return to, err
}

func (e *endpoint) send(slot, bytes int, to address) error {
	return check(C.fabric_send(e.c, C.int(slot), C.size_t(bytes), to))
}

func (e *endpoint) receive(slot int) error { return check(C.fabric_receive(e.c, C.int(slot))) }

// poll reports the operations that have ended, and returns their number.
func (e *endpoint) poll(ended func(slot, bytes int, err error)) (int, error) {
	count := C.fabric_poll(e.c, &e.completions[0])
	for _, done := range e.completions[:max(count, 0)] {
		ended(int(done.slot), int(done.bytes), check(-done.error))
	}
	return int(count), check(count)
}

func (e *endpoint) close() {
	C.fabric_close(e.c)
	C.free(unsafe.Pointer(e.c))
}
