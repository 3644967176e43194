package main

import (
	"context"
	"math"
	"slices"

	"github.com/gompio/gompio/checkpoint"
	"github.com/gompio/gompio/comm"
)

const (
	side     = 64
	timeStep = 0.125
	lifetime = 60 // steps of a particle
)

// A particle carries off some heat of the cell that emits it. It never returns to the field, so any rank can hold it.
type particle struct {
	Position, Velocity [3]float64
	Energy             float64
	Born               int
}

type solver struct {
	comm       *comm.Comm
	block      checkpoint.Block
	halo       *checkpoint.Halo[float64]
	heat, next []float64
	particles  []particle
	time       float64
}

func newSolver(ctx context.Context, c *comm.Comm) (*solver, error) {
	block := checkpoint.Decompose(c, []int{side, side, side}, 1)
	halo, err := checkpoint.NewHalo[float64](ctx, c, block, 0, 1, 2) // periodic in all three dimensions
	return &solver{comm: c, block: block, halo: halo, heat: make([]float64, block.Len()), next: make([]float64, block.Len())}, err
}

// start puts a hot ball off the centre.
func (s *solver) start() {
	for i, at := range s.block.Cells() {
		z, y, x := at[0]-20, at[1]-30, at[2]-40
		s.heat[i] = 1 + 1000/float64(10+z*z+y*y+x*x)
	}
}

func (s *solver) advance(ctx context.Context, step int) error {
	if err := s.halo.Exchange(ctx, s.heat); err != nil {
		return err
	}
	s.moveParticles(step)
	row := s.block.Count[2] + 2
	plane := (s.block.Count[1] + 2) * row
	for i, at := range s.block.Cells() {
		h := s.heat
		s.next[i] = h[i] + timeStep*(h[i-1]+h[i+1]+h[i-row]+h[i+row]+h[i-plane]+h[i+plane]-6*h[i])
		if chance := mix(number(at), uint64(step)); chance%2048 == 0 {
			s.next[i] -= s.emit(at, step, s.next[i]/100, chance)
		}
	}
	s.heat, s.next, s.time = s.next, s.heat, s.time+timeStep
	return nil
}

func (s *solver) emit(at []int, step int, energy float64, chance uint64) float64 {
	p := particle{Energy: energy, Born: step}
	for d := range at {
		p.Position[d], p.Velocity[d] = float64(at[d]), float64(int8(chance>>(16+8*d)))/32
	}
	s.particles = append(s.particles, p)
	return energy
}

func (s *solver) moveParticles(step int) {
	s.particles = slices.DeleteFunc(s.particles, func(p particle) bool { return step-p.Born > lifetime })
	for i := range s.particles {
		p := &s.particles[i]
		for d := range p.Position {
			p.Position[d] = math.Mod(p.Position[d]+timeStep*p.Velocity[d]+side, side)
		}
	}
}

// checksum adds up a hash of every cell and particle. A sum of integers does not depend on their order.
func (s *solver) checksum(ctx context.Context) (uint64, error) {
	sum := []uint64{0}
	for i, at := range s.block.Cells() {
		sum[0] += mix(number(at), math.Float64bits(s.heat[i]))
	}
	for _, p := range s.particles {
		hash := mix(uint64(p.Born), math.Float64bits(p.Energy))
		for d := range p.Position {
			hash = mix(mix(hash, math.Float64bits(p.Position[d])), math.Float64bits(p.Velocity[d]))
		}
		sum[0] += hash
	}
	err := comm.Allreduce(ctx, s.comm, sum, comm.Sum)
	return mix(sum[0], math.Float64bits(s.time)), err
}

func number(at []int) uint64 { return uint64((at[0]*side+at[1])*side + at[2]) }

func mix(a, b uint64) uint64 {
	x := (a*0x9e3779b97f4a7c15 ^ b) * 0xd6e8feb86659fd93
	x = (x ^ x>>32) * 0xd6e8feb86659fd93
	return x ^ x>>32
}
