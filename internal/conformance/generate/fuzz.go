package generate

import (
	"context"
	"slices"

	"github.com/gompio/gompio/internal/conformance/model"
	"github.com/gompio/gompio/internal/conformance/suite"
	"github.com/gompio/gompio/internal/conformance/trace"
)

// A Fuzzer compares a system with the model on generated scenarios.
type Fuzzer struct {
	Run     suite.Runner
	Binding model.Level
	// Batch is how many scenarios to hand to Run at once, which spares an MPI its start-up.
	Batch int
}

// A Failure is a scenario with its verdict.
type Failure struct {
	*Draft
	Result suite.Result
}

// judge runs drafts until each returns false.
func (f *Fuzzer) judge(ctx context.Context, drafts []*Draft, each func(*Draft, suite.Result) bool) error {
	cases := make([]*suite.Case, len(drafts))
	for i, d := range drafts {
		cases[i] = d.Case
	}
	return f.Run(ctx, cases, func(c *suite.Case, run *trace.Trace) bool {
		return each(drafts[slices.Index(cases, c)], c.Judge(run, f.Binding))
	})
}

// Fuzz runs the first count scenarios of a seed, and hands over each verdict.
func (f *Fuzzer) Fuzz(ctx context.Context, seed uint64, count int, each func(*Draft, suite.Result)) error {
	for first := 0; first < count; first += f.Batch {
		var drafts []*Draft
		for index := first; index < min(count, first+f.Batch); index++ {
			drafts = append(drafts, New(seed, index))
		}
		err := f.judge(ctx, drafts, func(d *Draft, result suite.Result) bool {
			each(d, result)
			return true
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Shrink edits a failure until no edit leaves it failing in the same field. After a success it
// goes on with the edits that it has not tried yet, since the others are likely to miss again.
func (f *Fuzzer) Shrink(ctx context.Context, failure *Failure) (*Failure, error) {
	for from := 0; ; {
		candidates := slices.Collect(failure.simpler())
		from = min(from, len(candidates))
		smaller, err := f.firstLike(ctx, failure, slices.Concat(candidates[from:], candidates[:from]))
		if smaller == nil || err != nil {
			return failure, err
		}
		failure, from = smaller, slices.Index(candidates, smaller.Draft)
	}
}

func (f *Fuzzer) firstLike(ctx context.Context, failure *Failure, candidates []*Draft) (found *Failure, _ error) {
	const candidatesAtOnce = 32
	for batch := range slices.Chunk(candidates, candidatesAtOnce) {
		err := f.judge(ctx, batch, func(d *Draft, result suite.Result) bool {
			if result.Status == suite.Fail && result.Failures[0].Field == failure.Result.Failures[0].Field {
				found = &Failure{d, result}
			}
			return found == nil
		})
		if found != nil || err != nil {
			return found, err
		}
	}
	return nil, nil
}
