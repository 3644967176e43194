//go:build mpi

package comm

import _ "github.com/gompio/gompio/internal/cmpi" // registers the provider "mpi"
