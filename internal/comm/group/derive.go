package group

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/gompio/gompio/internal/comm/backend"
)

// Dup returns a group of the same ranks whose messages and failures are its own. It outlives g, and is
// for the application's thread whatever g's mode.
func (g *Group) Dup(ctx context.Context) (*Group, error) {
	return g.derive(ctx, backend.Child{Rank: g.rank}, g.topology)
}

// Split returns the group of the ranks that pass the same color, ordered by key and then by rank.
// It returns nil for a negative color.
func (g *Group) Split(ctx context.Context, color, key int) (*Group, error) {
	const entrySize = 16
	mine := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, uint64(color)), uint64(key))
	all := make([]byte, entrySize*g.Size())
	if err := g.Allgather(ctx, mine, all); err != nil {
		return nil, err
	}
	if color < 0 {
		return g.derive(ctx, backend.Child{Color: -1, Rank: -1}, nil)
	}
	field := func(rank, offset int) int { return int(binary.LittleEndian.Uint64(all[rank*entrySize+offset:])) }
	var members []int
	for rank := range g.Size() {
		if field(rank, 0) == color {
			members = append(members, rank)
		}
	}
	lowest := members[0] // As a color it is as distinct as the caller's, and fits a C int.
	slices.SortStableFunc(members, func(a, b int) int { return cmp.Compare(field(a, 8), field(b, 8)) })
	topology := backend.NewTopology(len(members), func(rank int) int { return g.Nodes()[members[rank]] })
	return g.derive(ctx, backend.Child{Members: members, Color: lowest, Rank: slices.Index(members, g.rank)}, topology)
}

func (g *Group) derive(ctx context.Context, child backend.Child, topology *backend.Topology) (*Group, error) {
	id := [1]int64{g.member.proposeID()}
	const op = -3 // Unlike that of any other reduction.
	if err := Reduce(ctx, g, id[:], op, func(into, from []int64) { into[0] = max(into[0], from[0]) }); err != nil {
		return nil, err
	}
	child.ID = uint64(id[0])
	b, err := g.backend.Derive(ctx, g.mode, child)
	if err != nil {
		return nil, g.fail(err)
	}
	if err := g.confirm(ctx, b, child); err != nil || b == nil {
		return nil, err
	}
	// Funneled messages wait for the application to call, so background work needs the tree from the start.
	derived, err := g.member.newGroup(ctx, b, child.Rank, topology, g.mode, g.Funneled())
	if err != nil {
		return nil, g.fail(inParent(err, child))
	}
	return derived, nil
}

// confirm deals with a collective that fails on only some ranks: the others would wait on the child
// for ever. Whoever passes this barrier knows that all ranks have the child, and whoever fails in it
// revokes the child. The child is nil on a rank that is left out.
func (g *Group) confirm(ctx context.Context, b backend.Backend, child backend.Child) error {
	if !g.heedsContext {
		return nil // Failures do not travel on this transport.
	}
	err := g.Barrier(ctx)
	if revoker, ok := b.(backend.Revoker); ok && err != nil {
		revoker.Revoke(inChild(err, child))
		return also(err, b.Free())
	}
	return err
}

// inChild renumbers the rank that a parent's error names. The caller stands in for one that is no member.
func inChild(err error, child backend.Child) *RankError {
	if named, ok := errors.AsType[*RankError](err); ok {
		if child.IsDuplicate() {
			return named
		}
		if rank := slices.Index(child.Members, named.Rank); rank >= 0 {
			return &RankError{Rank: rank, Err: named.Err}
		}
	}
	return &RankError{Rank: child.Rank, Err: fmt.Errorf("failed in the split: %w", err)}
}

// inParent renumbers the rank that a child's error names.
func inParent(err error, child backend.Child) error {
	if named, ok := errors.AsType[*RankError](err); ok && named.Rank < len(child.Members) {
		return &RankError{Rank: child.Members[named.Rank], Err: named.Err}
	}
	return err
}
