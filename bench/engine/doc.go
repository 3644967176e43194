// Package engine holds the measurements that need no peer: what a huge view costs, and how the
// engine behaves on a file system that is slow. The scripts in bench compare it with ROMIO and OMPIO.
package engine
