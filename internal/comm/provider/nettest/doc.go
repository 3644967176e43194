// Package nettest holds the tests that run the tcp and ofi providers in real processes. Those
// with the build tag integration need root, iproute2 and the MPIs of scripts/peer.
package nettest
