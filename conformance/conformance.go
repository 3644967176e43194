// Package conformance checks gompio against the MPI standard, for authors of drivers and
// transports. One call runs every built-in scenario through mpiio and compares each position,
// count, error class, buffer and final byte with a plain model of the standard. Where the
// standard is silent, it expects what ROMIO does.
//
// The command "gompio conform" runs the same scenarios, also against any other MPI library.
package conformance

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"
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
	if config.Scenarios == nil {
		config.Scenarios = Scenarios()
	}
	cases, err := suite.Load([]suite.Folder{{FS: config.Scenarios, Label: "scenarios"}}, config.Patterns, config.Exclude)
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

func (config Config) runner() *gorun.Runner {
	return &gorun.Runner{
		Dir: config.Dir, RankDir: config.RankDir, Driver: config.Driver, Hints: config.Hints, HintSeed: config.HintSeed,
		MaxFileSize: config.MaxFileSize, Timeout: config.Timeout,
	}
}
