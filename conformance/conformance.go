// Package conformance checks gompio against the MPI standard, for authors of drivers and
// transports. One call runs every built-in scenario through mpiio and compares each position,
// count, error class, buffer and final byte with a plain model of the standard. Where the
// standard is silent, it expects what ROMIO does.
//
// The command "gompio conform" runs the same scenarios, also against any other MPI library.
//
// # Scenario files
//
// A file starts with the line "gompio-scenarios 1". Every rank runs each line, and the file under
// test starts absent. At the end, open handles are closed and the file is inspected. Blanks part
// words, except inside quotes and brackets; # starts a comment; keywords match in any letter case.
//
//	scenario NAME, rule TEXT    start a scenario, and say what it checks
//	ranks N, race               its ranks (1 unless given); its fault needs the right timing
//	file DATA|N|absent          set the file without MPI; N gives that many pattern bytes
//	truncate N, inspect         without MPI; inspect gives size, data (the first 64 KiB) and tail
//	open MODE... [self] [K=V...], close, delete
//	                            MPI's modes in lower case; self is the rank's own communicator
//	handle N                    switch to another of 4 handles on the file
//	set_view DISP|current ETYPE FILETYPE [DATAREP] [K=V...]
//	read_at OFFSET COUNT TYPE   any access, less "MPI_File_"; it gives count, elements and data
//	write_all DATA              a write also takes COUNT TYPE (pattern bytes) or COUNT TYPE DATA
//	... &NAME, wait|poll NAME   a nonblocking or _begin call completes at once unless it is named
//	seek|seek_shared OFFSET [set|cur|end], set_size N, preallocate N, sync, set_atomicity 0|1,
//	set_info K=V..., get_position, get_position_shared, get_byte_offset N, get_size, get_amode,
//	get_type_extent TYPE, get_atomicity, get_group, get_view, get_info
//	type TYPE                   gives extent, lb and size
//	barrier, send|recv RANK, fence (which is sync, barrier, sync)
//
//	2^31+4*rank, min(4M,size)   integers, without blanks outside brackets
//	"text\n", int[1, 2], double[8 of 2*i]
//	                            data; text has Go's escapes, and a no-break space reads as a blank
//	vector(3, 1, 2, int)        MPI's arguments in MPI's order, less the counts of lists
//	darray(size, rank, [7,5], [block, cyclic(2)], [2,2], c, int)
//	{a | b | c}, {a b}          a choice by rank, which repeats; a group of words
//	1: CALL, 1..2: CALL         only those ranks
//	=> 10, => count=2 "ab"      what you expect; the model must agree
//	=> ERR_AMODE                an open that fails must say so
//	for NAME in ITEM... / end   $NAME is replaced as text; an item is a word, first..last or @TABLE
//	vary NAME in ITEM...        comes first: a scenario for each combination, numbered by $case
//	table NAME COLUMN...        rows follow: a label ($NAME), then a word for each ($NAME.COLUMN)
//
// A scenario must have one right outcome, so conflicting accesses need a fence, a close or a wait
// between them. Barriers are implied after close, and around the statements that work without MPI
// or use the shared pointer independently.
//
// A file has at most 1 MiB and 5,000 scenarios, and expands to 64 MiB. A scenario has at most 16
// ranks and 20,000 steps and moves 16 MiB; an access moves 1 MiB; a type has 65,536 pieces.
package conformance

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"time"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/internal/conformance/gorun"
	"github.com/gompio/gompio/internal/conformance/model"
	"github.com/gompio/gompio/internal/conformance/suite"
	"github.com/gompio/gompio/internal/conformance/trace"
	"github.com/gompio/gompio/mpiio"
)

//go:embed scenarios
var embedded embed.FS

// Scenarios is the built-in suite: its scenario files, and ROMIO's recorded outputs.
func Scenarios() fs.FS {
	folder, _ := fs.Sub(embedded, "scenarios") // fails only for an invalid name
	return folder
}

// Config says what to check. The zero value runs the whole suite on goroutine ranks in the
// temporary directory.
type Config struct {
	// Dir is where the scenarios' files are made and removed. It must exist. The default is the
	// temporary directory.
	Dir string
	// RankDir, if set, replaces Dir with each rank's own path to one shared directory.
	RankDir func(rank int) string
	// Driver, if set, is used for every open, and also to prepare and inspect the files.
	Driver driver.Driver
	// Hints are passed to every open, under the scenario's own.
	Hints mpiio.Info
	// HintSeed, if not zero, adds a different random choice of tuning hints to each scenario.
	HintSeed uint64

	// Start runs body on that many new ranks in this process. The default is comm.RunLocal.
	// CheckJob does not use it.
	Start func(ctx context.Context, ranks int, body func(context.Context, *comm.Comm) error) error

	// Scenarios, if set, replaces the built-in suite.
	Scenarios fs.FS
	// Patterns select scenarios, and Exclude leaves some out. A pattern matches a name or its
	// leading folders, and * in it stands for any text.
	Patterns, Exclude []string
	// MaxFileSize, if not zero, skips scenarios whose file grows larger. A few make sparse
	// files of over 4 GiB.
	MaxFileSize int64
	// Timeout is how long one call may take. The default is a minute.
	Timeout time.Duration
}

// A Summary counts scenarios.
type Summary struct{ Passed, Failed, Skipped int }

// Check runs the scenarios, each on new ranks. It returns an error if it could not run, skipped
// them all, or a scenario failed; then the error shows the call, what it gave, what is right and why.
func Check(ctx context.Context, config Config) (Summary, error) {
	if config.Start == nil {
		return config.check(ctx, config.runner().Local)
	}
	return config.check(ctx, config.runner().OnNewRanks(config.Start))
}

// CheckJob is Check on ranks that exist already. It is collective, and gives every rank the
// same outcome. The built-in suite needs 4 ranks; with fewer, some scenarios are skipped.
func CheckJob(ctx context.Context, job *comm.Comm, config Config) (Summary, error) {
	return config.check(ctx, config.runner().InJob(job))
}

// maxExplained bounds the error's length; further failures are only named.
const maxExplained = 10

func (config Config) check(ctx context.Context, run suite.Runner) (Summary, error) {
	cases, err := config.cases()
	if err != nil {
		return Summary{}, err
	}
	var report suite.Report
	var failures strings.Builder
	err = run(ctx, cases, func(c *suite.Case, observed *trace.Trace) bool {
		result := c.Judge(observed, model.Conventional)
		if report.Add(result); result.Status == suite.Fail && report.Failed <= maxExplained {
			fmt.Fprintf(&failures, "\n%v\n    hints: %v", result, config.runner().HintsFor(c.Name))
		} else if result.Status == suite.Fail {
			failures.WriteString("\nFAIL " + c.Name)
		}
		return true
	})
	if report.Failed > 0 {
		err = errors.Join(err, fmt.Errorf("conformance: %s%s", report.Summary(), &failures))
	} else if report.Skipped == len(cases) {
		err = suite.ErrAllSkipped
	}
	return Summary{report.Passed, report.Failed, report.Skipped}, err
}

// builtIn is loaded once, since a driver's tests call Check many times.
var builtIn = sync.OnceValues(func() ([]*suite.Case, error) {
	return suite.Load([]suite.Folder{{FS: Scenarios(), Label: "scenarios"}}, nil, nil)
})

func (config Config) cases() ([]*suite.Case, error) {
	if config.Scenarios != nil {
		return suite.Load([]suite.Folder{{FS: config.Scenarios, Label: "scenarios"}}, config.Patterns, config.Exclude)
	}
	all, err := builtIn()
	if err != nil {
		return nil, err
	}
	return suite.Select(all, config.Patterns, config.Exclude)
}

func (config Config) runner() *gorun.Runner {
	return &gorun.Runner{
		Dir: config.Dir, RankDir: config.RankDir, Driver: config.Driver, Hints: config.Hints, HintSeed: config.HintSeed,
		MaxFileSize: config.MaxFileSize, Timeout: config.Timeout,
	}
}
