//go:build mpi

package comm

import _ "github.com/gompio/gompio/internal/comm/provider/cmpi" // registers the provider "mpi"
