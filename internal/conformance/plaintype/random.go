package plaintype

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gompio/gompio/internal/datatype/typeexpr"
)

// A Generator writes random types as expressions. With only IntN and Unit set, it keeps to small
// types whose data ascends, which suit a scenario.
type Generator struct {
	IntN func(n int) int
	// Unit divides every hole that is given in bytes.
	Unit int
	// Members, if set, returns other types to mix in. It also allows long and empty blocks, and arrays
	// of several dimensions.
	Members func() string
	// Backwards allows negative holes. Some of the expressions are then not legal.
	Backwards bool
}

// Parse reads an expression without variables, and expands it as it lies in memory.
func Parse(text string) (*typeexpr.Type, *Map, error) {
	e, err := typeexpr.Parse(text)
	if err != nil {
		return nil, nil, err
	}
	tree, err := e.Type(typeexpr.Vars{})
	if err != nil {
		return nil, nil, err
	}
	m, err := Native(tree)
	return tree, m, err
}

// Measure is Parse for an expression that is known to be legal.
func Measure(text string) *Map {
	_, m, err := Parse(text)
	if err != nil {
		panic(err)
	}
	return m
}

func pick[T int | string](g Generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// Wrap puts a constructor around a legal type. A change in the numbers that it draws would change
// the scenario that a seed names.
func (g Generator) Wrap(inner string) string {
	extent, unit := int(Measure(inner).Extent()), g.Unit
	count, length, gap, start := 1+g.IntN(3), 1+g.IntN(2), g.hole(3), pick(g, 0, 0, 1, 2)
	if g.Members != nil {
		count, length = g.widened(count), g.widened(length)
		if wide := g.IntN(10); wide < 5 {
			return []func(string, int) string{g.list, g.list, g.structure, g.subarray, g.darray}[wide](inner, extent)
		}
	}
	second := start + length + gap
	return pick(g,
		fmt.Sprintf("contiguous(%d,%s)", count, inner),
		fmt.Sprintf("vector(%d,%d,%d,%s)", count, length, length+gap, inner),
		fmt.Sprintf("hvector(%d,%d,%d,%s)", count, length, length*extent+gap*unit, inner),
		fmt.Sprintf("indexed([%d,%d],[%d,%d],%s)", length, g.IntN(3), start, second, inner),
		fmt.Sprintf("indexed([0,%d,0,1],[0,%d,%[3]d,%[3]d],%s)", length, start, second, inner),
		fmt.Sprintf("hindexed([%d,1],[%d,%d],%s)", length, start*unit, start*unit+length*extent+gap*unit, inner),
		fmt.Sprintf("indexed_block(%d,[%d,%d],%s)", length, start, second, inner),
		fmt.Sprintf("hindexed_block(%d,[%d],%s)", length, start*unit, inner),
		fmt.Sprintf("struct([%d,1],[%d,%d],[%[4]s,%[4]s])", length, start*extent, second*extent, inner),
		fmt.Sprintf("subarray([%d],[%d],[%d],c,%s)", second, length, start, inner),
		fmt.Sprintf("resized(%s,0,%d)", inner, extent+(1+gap)*unit),
		fmt.Sprintf("resized(%s,%d,%d)", inner, pick(g, -unit, unit, 0), extent+gap*unit),
		fmt.Sprintf("dup(%s)", inner),
	)
}

func (g Generator) hole(below int) int {
	if g.Backwards && g.IntN(4) == 3 {
		return -g.IntN(40)
	}
	return g.IntN(below)
}

// widened is mostly n, seldom 0, and sometimes large enough to leave the engine's flattened forms.
func (g Generator) widened(n int) int {
	switch choice := g.IntN(16); {
	case choice == 15:
		return 0
	case choice%4 == 1:
		return 17 + g.IntN(20)
	}
	return n
}

func listOf[T int | string](items []T) string { return strings.ReplaceAll(fmt.Sprint(items), " ", ",") }

func (g Generator) list(inner string, extent int) string {
	prefix, scale, unit := "", 1, 1
	if g.IntN(2) == 1 {
		prefix, scale, unit = "h", extent, g.Unit
	}
	lengths, displacements := slices.Repeat([]int{(1 + g.IntN(4)) % 4}, pick(g, 3, 20, 40)), []int{}
	equal, end := g.IntN(2) == 1, 0
	for i := range lengths {
		if !equal {
			lengths[i] = (1 + g.IntN(6)) % 6
		}
		displacements = append(displacements, end+g.hole(5)*unit)
		end = displacements[i] + lengths[i]*scale
	}
	if equal {
		return fmt.Sprintf("%sindexed_block(%d,%s,%s)", prefix, lengths[0], listOf(displacements), inner)
	}
	return fmt.Sprintf("%sindexed(%s,%s,%s)", prefix, listOf(lengths), listOf(displacements), inner)
}

func (g Generator) structure(inner string, extent int) string {
	members, lengths, displacements := []string{inner}, []int{(1 + g.IntN(4)) % 4}, []int{g.hole(3) * g.Unit}
	for i := range pick(g, 1, 2, 3, 20) {
		end := (displacements[i] + lengths[i]*extent + g.Unit - 1) / g.Unit * g.Unit
		member, length := members[i], lengths[i]
		if i < 3 && g.IntN(3) > 0 {
			member, length = g.Members(), (1+g.IntN(4))%4
			extent = int(Measure(member).Extent())
		}
		members, lengths, displacements = append(members, member), append(lengths, length), append(displacements, end+g.hole(5)*g.Unit)
	}
	return fmt.Sprintf("struct(%s,%s,%s)", listOf(lengths), listOf(displacements), listOf(members))
}

func (g Generator) sizes() (sizes []int) {
	dimensions := 1 + g.IntN(3)
	for range dimensions {
		sizes = append(sizes, 1+g.IntN(30/dimensions))
	}
	return sizes
}

func (g Generator) subarray(inner string, _ int) string {
	sizes := g.sizes()
	var subsizes, starts []int
	for _, size := range sizes {
		cut := g.IntN(size)
		subsizes, starts = append(subsizes, size-cut), append(starts, g.IntN(cut+1))
	}
	return fmt.Sprintf("subarray(%s,%s,%s,%s,%s)", listOf(sizes), listOf(subsizes), listOf(starts), pick(g, "c", "fortran"), inner)
}

func (g Generator) darray(inner string, _ int) string {
	sizes, ranks := g.sizes(), 1
	var distributions []string
	var grid []int
	for _, size := range sizes {
		parts := pick(g, 2, 3, 1)
		distribution := pick(g, "cyclic", fmt.Sprintf("cyclic(%d)", 1+g.IntN(4)), "block", fmt.Sprintf("block(%d)", (size+parts-1)/parts+g.IntN(3)), "none")
		if distribution == "none" {
			parts = 1
		}
		distributions, grid, ranks = append(distributions, distribution), append(grid, parts), ranks*parts
	}
	return fmt.Sprintf("darray(%d,%d,%s,%s,%s,%s,%s)", ranks, g.IntN(ranks), listOf(sizes), listOf(distributions), listOf(grid), pick(g, "c", "fortran"), inner)
}
