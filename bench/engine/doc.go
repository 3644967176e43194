// Package engine holds the measurements that need no peer: how the engine scales, and how it
// behaves on a file system that is slow. The scripts in bench compare it with ROMIO and OMPIO.
package engine
