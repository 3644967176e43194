package group

import "github.com/gompio/gompio/internal/backend"

// Go runs work in a goroutine. The application's thread calls it, so that a transport which only
// that thread may use can arrange to serve the work's calls from within the application's own.
func (g *Group) Go(work func()) {
	worker, ok := g.backend.(backend.Worker)
	if !ok {
		go work()
		return
	}
	worker.BeginWork()
	go func() {
		defer worker.EndWork()
		work()
	}()
}
