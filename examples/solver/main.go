// Solver runs a 3-D heat stencil with particles, and survives being killed at any moment.
//
// It saves in the background every 10 steps and at the end, keeps three checkpoints, and resumes from
// the latest that is sound, on any number of ranks. The checksum that it prints depends on -steps alone.
// Under a launcher, its ranks are used instead of -ranks.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"

	"github.com/gompio/gompio/checkpoint"
	"github.com/gompio/gompio/comm"
)

var (
	dir   = flag.String("dir", "checkpoints", "the `folder` of the checkpoints")
	steps = flag.Int("steps", 100, "the last step")
	ranks = flag.Int("ranks", 4, "the number of ranks")
)

func main() {
	log.SetFlags(0)
	if flag.Parse(); flag.NArg() > 0 || *steps < 0 {
		log.Fatal("usage: solver -dir DIR -steps N -ranks R, where N is 0 or more")
	}
	if err := comm.Run(context.Background(), *ranks, run); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, c *comm.Comm) error {
	s, err := newSolver(ctx, c)
	if err != nil {
		return err
	}
	if err := simulate(ctx, c, s); err != nil {
		return err
	}
	sum, err := s.checksum(ctx)
	if err == nil && c.Rank() == 0 {
		fmt.Printf("step %d checksum %016x\n", *steps, sum)
	}
	return err
}

func simulate(ctx context.Context, c *comm.Comm, s *solver) error {
	state := checkpoint.Set{
		"heat":      checkpoint.Array(s.block, &s.heat, "z", "y", "x"),
		"particles": checkpoint.List(&s.particles),
		"time":      checkpoint.Attribute(&s.time),
	}
	store := checkpoint.NewStore(c, *dir, checkpoint.Keep(3))
	step, err := store.RestoreUpTo(ctx, *steps, state)
	if errors.Is(err, checkpoint.ErrNoCheckpoint) {
		s.start()
		err = nil
	}
	for step++; step <= *steps && err == nil; step++ {
		if err = s.advance(ctx, step); err == nil && (step%10 == 0 || step == *steps) {
			err = store.StartSave(ctx, step, state)
		}
	}
	return errors.Join(err, store.Wait(ctx))
}
