package mpiio

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/gompio/gompio/internal/access"
	"github.com/gompio/gompio/internal/diag"
	"github.com/gompio/gompio/internal/hint"
)

// Info holds hints, under ROMIO's and OMPIO's keys and gompio's own. Hints change speed and never
// data. A bad one is ignored with a warning; `gompio info` lists the good ones.
type Info map[string]string

// A proposal is the hints that one rank wants, and what it had to ignore.
type proposal struct {
	settings hint.Settings
	warnings []string
}

// openingHints lays info over the hint files.
func openingHints(info Info) (hint.Settings, []string, error) {
	settings := hint.Defaults()
	warnings, fileErr := settings.ApplyFiles()
	more, err := settings.Apply(info)
	warnings = append(warnings, more...)
	return settings, warnings, hintError(&settings, warnings, cmp.Or(fileErr, err))
}

func hintError(settings *hint.Settings, warnings []string, err error) error {
	switch {
	case err != nil:
		return classified{ErrInfoValue, err}
	case warnings != nil && settings.Strict():
		return ErrInfoValue.errorf("strict hints: %s", strings.Join(warnings, "; "))
	}
	return nil
}

// proposeHints lays info over the hints in force, and notes in b if that changes anything.
func (f *File) proposeHints(b *ballot, info Info) (proposal, error) {
	current := f.state().hints
	p := proposal{settings: *current}
	var err error
	if p.warnings, err = p.settings.Apply(info); p.settings.Driver != current.Driver {
		if p.settings.Driver != f.target.driver.Name() {
			err = fmt.Errorf("gompio_driver cannot change from %s once the file is open", f.target.driver.Name())
		}
	}
	b.words[hintedWord] = flag(p.settings != *current || p.warnings != nil)
	return p, hintError(&p.settings, p.warnings, err)
}

// adoptHints puts a proposal in force, if any rank's ballot had one.
func (f *File) adoptHints(ctx context.Context, b *ballot, p proposal) error {
	if b.words[hintedWord] == 0 {
		return nil
	}
	settings, err := f.unifyHints(ctx, b.call, p)
	if err != nil {
		return err
	}
	return f.applyHints(ctx, b.call, settings)
}

// unifyHints gives all ranks rank 0's value of each hint that must be the same everywhere.
// A rank keeps quiet if the lowest rank with warnings has the same ones.
func (f *File) unifyHints(ctx context.Context, c call, p proposal) (hint.Settings, error) {
	values := p.settings.Common()
	if f.rank != 0 {
		for i := range values {
			values[i] = math.MinInt64
		}
	}
	if err := f.reduce(ctx, c, values, 0); err != nil {
		return p.settings, err
	}
	overruled := p.settings.SetCommon(values)
	warnings := append(p.warnings, overruled...)
	var failure error
	if overruled != nil && p.settings.Strict() {
		failure = ErrNotSame.errorf("strict hints: %s", strings.Join(overruled, "; "))
	}
	lowest, mine := []int64{math.MinInt64}, digest(strings.Join(warnings, "\n"))&rankMask
	if warnings != nil {
		lowest[0] = ^int64(f.rank)<<rankBits | mine
	}
	err := f.conclude(ctx, c, failure, lowest...)
	if err == nil && (lowest[0]>>rankBits == ^int64(f.rank) || lowest[0]&rankMask != mine) {
		for _, warning := range warnings {
			f.warn(warning)
		}
	}
	return p.settings, err
}

func (f *File) warn(warning string) {
	if _, given := f.pool.warned.LoadOrStore(warning, true); !given {
		diag.Warn(warning, slog.String("file", f.name), slog.Int("rank", f.rank))
	}
}

// applyHints tunes the layers below. All ranks must have the same common hints.
func (f *File) applyHints(ctx context.Context, c call, settings hint.Settings) (err error) {
	aggregation := settings.Aggregation()
	if settings.NamesHosts() {
		if aggregation.PerNode, err = f.aggregatorsByHost(ctx, c, &settings); err != nil {
			return err
		}
	}
	if err := f.lane.engine.Configure(ctx, &f.traits, &aggregation); err != nil {
		if f.group.Err() != nil {
			return f.lost(c, err)
		}
		// All ranks know that some could not have the memory, and go back to the windows they had.
		if before := f.current.hints; before != nil && *before != settings {
			if err := f.applyHints(ctx, c, *before); err != nil {
				f.group.Revoke(err)
				return err
			}
		}
		return describe(c, f.name, -1, ErrNoMem.errorf("collective windows: %w", err))
	}
	read, wanted := settings.Sieving()
	read, write := f.bytes.Tune(read, wanted)
	if wanted.Choice == access.Enable && write.Choice != access.Enable && f.rank == 0 {
		f.warn("hint romio_ds_write=enable is ignored: sieved writes need a readable file whose every writer takes locks")
	}
	f.mutex.Lock()
	f.current.hints, f.aggregators, f.window = &settings, f.lane.engine.Aggregators(), f.lane.engine.Window()
	f.readSieving, f.writeSieving = read, write
	f.mutex.Unlock()
	if f.verbose && f.rank == 0 {
		f.explainPlan(c)
	}
	return nil
}

// aggregatorsByHost has each node look itself up in cb_config_list.
func (f *File) aggregatorsByHost(ctx context.Context, c call, settings *hint.Settings) ([]int64, error) {
	host, _ := os.Hostname() // With no name a node still matches "*".
	nodes := f.group.Nodes()
	limits := make([]int64, slices.Max(nodes)+1)
	limits[nodes[f.rank]] = settings.AggregatorsOn(host)
	return limits, f.reduce(ctx, c, limits, 0)
}

func (f *File) explainPlan(c call) {
	source := func(hinted bool) string {
		if hinted {
			return "a hint asks for it"
		}
		return "suits the driver's traits"
	}
	wanted := f.current.hints.Aggregation()
	diag.Explain("file ready", slog.String("file", f.name), slog.String("call", c.String()),
		slog.String("provider", f.group.Provider()), slog.Int("ranks", f.group.Size()),
		slog.String("driver", f.target.driver.Name()), slog.String("driver_reason", f.target.reason),
		slog.String("aggregators", joinRanks(f.aggregators)),
		slog.String("aggregators_reason", source(wanted.Aggregators != 0 || wanted.PerNode != nil || f.current.hints.NamesHosts())),
		slog.Int64("window", f.window), slog.String("window_reason", source(wanted.Window != 0)),
		slog.String("shared_pointer", f.sharedPointerKind()))
}

// SetInfo changes the hints that it names. It is collective.
func (f *File) SetInfo(ctx context.Context, info Info) error {
	b := f.newBallot(callSetInfo)
	p, invalid := f.proposeHints(&b, info)
	return f.collectively(ctx, &b, invalid, nil, func() error { return f.adoptHints(ctx, &b, p) })
}

// Info returns the hints in effect, which may differ from those that were asked for.
func (f *File) Info() Info {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	info := Info(f.current.hints.Report())
	read, write := f.readSieving, f.writeSieving
	maps.Copy(info, Info{
		"cb_buffer_size":             strconv.FormatInt(f.window, 10),
		"cb_nodes":                   strconv.Itoa(len(f.aggregators)),
		"romio_aggregator_list":      joinRanks(f.aggregators),
		"ind_rd_buffer_size":         strconv.FormatInt(read.Buffer, 10),
		"ind_wr_buffer_size":         strconv.FormatInt(write.Buffer, 10),
		"romio_ds_write":             write.Choice.String(),
		"romio_filesystem_type":      strings.ToUpper(f.target.driver.Name()) + ": gompio driver",
		"romio_visibility_immediate": strconv.FormatBool(!f.traits.Remote),
		"mpi_memory_alloc_kinds":     "system,mpi",
		"gompio_version":             diag.Version(),
		"gompio_provider":            f.group.Provider(),
		"gompio_shared_pointer":      f.sharedPointerKind(),
	})
	maps.Copy(info, f.traits.Hints)
	return info
}

func (f *File) sharedPointerKind() string {
	switch {
	case f.lane.node != nil:
		return "memory"
	case f.lane.counter != nil:
		return "service"
	}
	return "file"
}

// longestValue is the least MPI_MAX_INFO_VAL among the MPIs, less the NUL.
const longestValue = 255

// joinRanks lists as many ranks as fit in a hint's value.
func joinRanks(ranks []int) string {
	var list []byte
	for _, rank := range ranks {
		longer := fmt.Appendf(list, "%d ", rank)
		if len(longer) > longestValue {
			break
		}
		list = longer
	}
	return strings.TrimSpace(string(list))
}
