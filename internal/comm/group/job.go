package group

import "github.com/gompio/gompio/internal/comm/backend"

// World returns what the rank joined, from which g derives, and whether it runs a body there,
// so that [Group.OnReturn] has effect.
func (g *Group) World() (world *backend.World, hasBody bool) {
	m := g.member
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.world, m.served
}
