// Package ofi is the provider that carries frames between nodes as libfabric's reliable tagged
// messages. It needs the build tag ofi.
//
// A reliable-datagram endpoint does not say when a peer dies, so each pair of ranks that talk
// also holds an idle TCP connection, whose end does.
//
// Signal handlers that libfabric's providers install are removed again, since they would crash a Go
// program. So with FI_PROVIDER=shm, a rank that a signal ends leaves libfabric's file in /dev/shm.
package ofi
