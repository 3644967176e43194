//go:build ofi

package ofi

import (
	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/comm/provider/tcp"
)

func init() { backend.Register(provider) }

var provider = tcp.NewProvider("ofi", "libfabric's reliable tagged messages between nodes, shared memory within them", open)
