package comm

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"

	"github.com/gompio/gompio/internal/comm/backend"
	"github.com/gompio/gompio/internal/comm/group"
	"github.com/gompio/gompio/internal/comm/launch"
	"github.com/gompio/gompio/internal/comm/pmi"
	"github.com/gompio/gompio/internal/comm/provider/local"
	"github.com/gompio/gompio/internal/comm/provider/shm"
	"github.com/gompio/gompio/internal/diag"
)

const (
	mpiProvider     = "mpi"
	networkProvider = "tcp"
)

// launcherUsed is set once the launcher's connection has been taken, which can happen only once.
var launcherUsed atomic.Bool

// Run is a program's entry point under every way of launching. If `gompio run`, mpiexec or srun
// started the process, Run joins that job as one rank and ignores ranks; a process can do so once.
// Otherwise it is [RunLocal]. When body has returned, Run finishes the saves and nonblocking file
// calls that are still pending, frees all communicators, and returns the errors of all of these.
//
// GOMPIO_PROVIDER=NAME selects a provider. If that one cannot be used, or if the launcher is one
// that this build cannot talk to, Run returns an error that says what to do. Under mpiexec or srun,
// a rank that cannot join while others can logs that error and aborts the job, or they would wait for it.
func Run(ctx context.Context, ranks int, body func(context.Context, *Comm) error) error {
	launcher, launched := launch.Detect()
	name, why := chooseProvider(launched)
	if name == local.Name && (!launched || launcher.Size == 1) {
		explain(name, why, ranks, 1)
		return RunLocal(ctx, ranks, body)
	}
	world, why, err := join(ctx, name, why)
	if err != nil {
		return err
	}
	if size := world.Topology.Size(); launched && launcher.Size > 0 && size != launcher.Size {
		err = fmt.Errorf("%s started %d ranks, but provider %s sees a job of %d: use the launcher that belongs to it",
			launcher.Name, launcher.Size, world.Provider, size)
		return errors.Join(err, world.Leave(err))
	}
	if world.Rank == 0 {
		explain(world.Provider, why, world.Topology.Size(), world.Topology.NodeCount())
	}
	return group.Serve(ctx, world, onGroup(body))
}

// chooseProvider gives no name if the choice depends on where the ranks are.
func chooseProvider(launched bool) (name, why string) {
	if name := launch.NamedProvider(); name != "" {
		return name, "named by " + launch.ProviderVariable + ", which `gompio run` sets if it is unset"
	}
	if !launched {
		return local.Name, "no launcher started other ranks"
	}
	if p, _ := backend.Lookup(mpiProvider); p.Join != nil {
		return mpiProvider, "a launcher started this process, which was built with the tag mpi"
	}
	return "", ""
}

func chooseByNodes(topology *backend.Topology) (name, why string) {
	if topology.NodeCount() == 1 {
		return shm.Name, "a PMI launcher put all ranks on one node"
	}
	return networkProvider, "a PMI launcher put the ranks on several nodes"
}

func explain(provider, why string, ranks, nodes int) {
	diag.Explain("chose a provider", slog.String("provider", provider), slog.String("why", why),
		slog.Int("ranks", ranks), slog.Int("nodes", nodes))
}

// join returns a world that has a Leave, and the reason for its provider.
func join(ctx context.Context, name, why string) (*backend.World, string, error) {
	if name != "" {
		p, err := findProvider(name)
		if err != nil {
			// MPICH's mpiexec lets the others wait for ever for a rank that never spoke to it.
			if client, unreachable := connect(ctx, name); unreachable == nil {
				client.Abandon(err)
			}
			return nil, "", err
		}
		if !p.NeedsPMI {
			world, err := joinWith(ctx, p, nil, func(error) error { return nil })
			return world, why, err
		}
	}
	client, err := connect(ctx, name)
	if err != nil {
		return nil, "", err
	}
	var (
		p     backend.Provider
		world *backend.World
	)
	job, err := client.Job(ctx, shm.NodeIdentity())
	if err == nil {
		if name == "" {
			name, why = chooseByNodes(job.Topology)
		}
		p, err = findProvider(name)
	}
	if err == nil {
		world, err = joinWith(ctx, p, job, func(cause error) error {
			client.Report(cause)
			return client.Close()
		})
	}
	if err != nil {
		client.Abandon(err)
		return nil, "", err
	}
	return world, why, nil
}

func joinWith(ctx context.Context, p backend.Provider, job *backend.Job, afterLeaving func(cause error) error) (*backend.World, error) {
	world, err := p.Join(ctx, job)
	if err != nil {
		return nil, refuse(p.Name, err)
	}
	leave := world.Leave
	world.Provider = p.Name
	world.Leave = func(cause error) (err error) {
		if leave != nil {
			err = leave(cause)
		}
		return errors.Join(err, afterLeaving(cause))
	}
	return world, nil
}

func connect(ctx context.Context, name string) (*pmi.Client, error) {
	launcher, launched := launch.Detect()
	switch {
	case !launched:
		return nil, refuse(name, errors.New("it needs a launcher: start the program with `gompio run`, MPICH's mpiexec or `srun --mpi=pmi2`"))
	case !launcher.SpeaksPMI():
		return nil, fmt.Errorf("this program was started by %s, which it cannot talk to, so each process would run as a job of its own: %s",
			launcher.Name, launcher.Advice)
	case launcherUsed.Swap(true):
		return nil, errors.New("a process can join its launcher's job only once: call comm.Run once, and use Dup or Split inside it")
	}
	return pmi.Connect(ctx)
}

func findProvider(name string) (backend.Provider, error) {
	p, found := backend.Lookup(name)
	switch {
	case !found:
		return p, refuse(name, errors.New("there is no provider of that name"))
	case name == local.Name:
		return p, refuse(name, errors.New("a launcher started several processes, and each would run as a job of its own"))
	}
	return p, refuse(name, p.Unavailable())
}

// refuse says why a provider cannot be used, and which others could be. It passes nil through.
func refuse(name string, reason error) error {
	if reason == nil {
		return nil
	}
	var available []string
	for _, p := range backend.Providers() {
		if p.Unavailable() == nil {
			available = append(available, p.Name)
		}
	}
	return fmt.Errorf("cannot use provider %q: %w (available in this build: %s)", name, reason, strings.Join(available, ", "))
}
