package backend

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
)

// Provider is one way to join a job.
type Provider struct {
	Name         string
	Description  string
	Capabilities Capabilities
	// Check, if set, says why this build or this system cannot use the provider.
	Check func() error
	// NeedsPMI says that Join takes a Job. The others get nil, and PMI_FD is left to them.
	NeedsPMI bool
	// Join is called on the goroutine that will run the rank's work and then World.Leave.
	Join func(ctx context.Context, job *Job) (*World, error)
}

// Capabilities is a provider's row in the table of `gompio info`.
type Capabilities struct {
	MultiNode        bool `json:"multi_node"`
	SharedMemory     bool `json:"shared_memory"`
	Concurrent       bool `json:"concurrent"`
	Counters         bool `json:"counters"`
	FailureDetection bool `json:"failure_detection"`
}

// Unavailable returns the reason why the provider cannot be used, or nil.
func (p Provider) Unavailable() error {
	if p.Check == nil {
		return nil
	}
	return p.Check()
}

// Job is a set of processes that a PMI launcher started.
type Job struct {
	Rank     int
	Topology *Topology
	Store    Store
}

// Store is the launcher's key-value store. It stays usable, from any goroutine, until World.Leave
// has returned.
type Store interface {
	// Put publishes up to 500 bytes of any kind. A key is short, plain and put once in a job.
	Put(ctx context.Context, key string, value []byte) error
	// Barrier is collective on the job, and makes earlier Puts visible.
	Barrier(ctx context.Context) error
	Get(ctx context.Context, key string) ([]byte, error)
}

var registry = struct {
	sync.Mutex
	providers []Provider
}{providers: []Provider{
	absent("local", "goroutines in one process", "not linked into this program"),
	absent("shm", "processes on one machine, over shared memory", "not linked into this program"),
	absent("tcp", "TCP between nodes, shared memory within them", "not linked into this program"),
	absent("ofi", "libfabric's reliable tagged messages", "built without the tag ofi (go build -tags ofi, with libfabric installed)"),
	absent("mpi", "the site's MPI library", "built without the tag mpi (go build -tags mpi, with CC set to mpicc's full path)"),
}}

// absent holds the place of a provider of ours until it registers.
func absent(name, description, reason string) Provider {
	return Provider{Name: name, Description: description, Check: func() error { return errors.New(reason) }}
}

// Register adds a provider. It panics if the name is taken.
func Register(p Provider) {
	registry.Lock()
	defer registry.Unlock()
	i := slices.IndexFunc(registry.providers, func(q Provider) bool { return q.Name == p.Name })
	switch {
	case i < 0:
		registry.providers = append(registry.providers, p)
	case registry.providers[i].Join == nil:
		registry.providers[i] = p
	default:
		panic(fmt.Sprintf("gompio: provider %q is registered twice", p.Name))
	}
}

// Providers lists every provider, including those that this build lacks.
func Providers() []Provider {
	registry.Lock()
	defer registry.Unlock()
	return slices.Clone(registry.providers)
}

// Lookup finds a provider by name.
func Lookup(name string) (Provider, bool) {
	for _, p := range Providers() {
		if p.Name == name {
			return p, true
		}
	}
	return Provider{}, false
}
