package mpiio

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/gompio/gompio/fs/driver"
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
	settings, warnings, err := hint.AtOpen(info)
	return settings, warnings, hintError(&settings, warnings, err)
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

// proposeHints lays info over the hints in force, and notes in h if that changes anything.
func (f *File) proposeHints(h *header, info Info) (*proposal, error) {
	if len(info) == 0 {
		return nil, nil
	}
	current := f.state().hints
	p := &proposal{settings: *current}
	var err error
	if p.warnings, err = p.settings.Apply(info); p.settings.Driver != current.Driver {
		if p.settings.Driver != f.target.driver.Name() {
			err = fmt.Errorf("gompio_driver cannot change from %s once the file is open", f.target.driver.Name())
		}
	}
	h.set(hintsChanged, p.settings != *current || p.warnings != nil)
	return p, hintError(&p.settings, p.warnings, err)
}

// adoptHints puts a proposal in force, if any rank had one.
func (f *File) adoptHints(ctx context.Context, h *header, p *proposal) error {
	if !h.has(hintsChanged) {
		return nil
	}
	if p == nil {
		p = &proposal{settings: *f.state().hints}
	}
	settings, err := f.unifyHints(ctx, h.least.call, *p)
	if err != nil {
		return err
	}
	return f.applyHints(ctx, h.least.call, settings)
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
	if err := f.group.Allreduce(ctx, values, 0); err != nil {
		return p.settings, f.lost(c, err)
	}
	overruled := p.settings.SetCommon(values)
	warnings := append(p.warnings, overruled...)
	var failure error
	if overruled != nil && p.settings.Strict() {
		failure = ErrNotSame.errorf("strict hints: %s", strings.Join(overruled, "; "))
	}
	// The rank goes above the digest, so the least is that of the lowest rank with warnings.
	mine, said := noValue, int64(uint32(digest(strings.Join(warnings, "\n"))))
	if warnings != nil {
		mine = exactly(int64(f.rank)<<32 | said)
	}
	all, err := f.agreeOnValue(ctx, c, failure, mine)
	if err == nil && (all.least == mine.least || int64(uint32(all.least)) != said) {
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
	engine := f.private.engine
	engine.Configure(&f.traits, &aggregation)
	f.changeState(func(s *state) { s.hints, s.aggregators, s.window = &settings, engine.Aggregators(), engine.Window() })
	f.tuneSieving()
	if _, wanted := settings.Sieving(); wanted.Choice == access.Enable && !f.mayRewriteHoles() && f.rank == 0 {
		f.warn("hint romio_ds_write=enable is ignored: sieved writes need a readable file with locks")
	}
	if f.profile != nil {
		f.profileSettings()
	}
	if f.verbose && f.rank == 0 {
		f.explainPlan(c)
	}
	return nil
}

// tuneSieving decides whether writes may rewrite the holes between their pieces, for which all of
// them must take locks. The program has to allow it. Where the file can be mapped, that pays only for
// small writes to new pages, so it takes the hint, and the plan still chooses.
func (f *File) tuneSieving() {
	s := f.state()
	read, write := s.hints.Sieving()
	allowed := write.Choice == access.Enable || f.mode.has(UniqueOpen) && s.view.anyHoles && !f.costs.Mappable
	if !allowed || !f.mayRewriteHoles() {
		write.Choice = access.Disable
	} else if f.costs.Mappable {
		write.Choice = access.Automatic
	}
	f.bytes.Tune(read, write)
}

func (f *File) mayRewriteHoles() bool {
	return f.traits.Readable && (f.traits.Locking != driver.NoLocks || f.isSoleHandle())
}

// isSoleHandle reports whether the program has promised that nobody else has the file open.
func (f *File) isSoleHandle() bool { return f.mode.has(UniqueOpen) && f.comm.Size() == 1 }

// aggregatorsByHost has each node look itself up in cb_config_list.
func (f *File) aggregatorsByHost(ctx context.Context, c call, settings *hint.Settings) ([]int64, error) {
	host, _ := os.Hostname() // With no name a node still matches "*".
	nodes := f.group.Nodes()
	limits := make([]int64, slices.Max(nodes)+1)
	limits[nodes[f.rank]] = settings.AggregatorsOn(host)
	return limits, f.lost(c, f.group.Allreduce(ctx, limits, 0))
}

func (f *File) explainPlan(c call) {
	source := func(hinted bool) string {
		if hinted {
			return "a hint asks for it"
		}
		return "suits the driver's traits"
	}
	s := f.state()
	wanted := s.hints.Aggregation()
	diag.Explain("file ready", slog.String("file", f.name), slog.String("call", c.String()),
		slog.String("provider", f.comm.Provider()), slog.Int("ranks", f.group.Size()),
		slog.String("driver", f.target.driver.Name()), slog.String("driver_reason", f.target.reason),
		slog.String("aggregators", joinRanks(s.aggregators)),
		slog.String("aggregators_reason", source(wanted.Aggregators != 0 || wanted.PerNode != nil || s.hints.NamesHosts())),
		slog.Int64("window", s.window), slog.String("window_reason", source(wanted.Window != 0)),
		slog.String("shared_pointer", f.sharedPointerKind()))
}

// SetInfo changes the hints that it names. It is collective.
func (f *File) SetInfo(ctx context.Context, info Info) error {
	h := f.newHeader(callSetInfo)
	p, invalid := f.proposeHints(&h, info)
	return f.collectively(ctx, &h, invalid, nil, func() error { return f.adoptHints(ctx, &h, p) })
}

// Info returns the hints in effect, which may differ from those that were asked for.
func (f *File) Info() Info {
	s := f.state()
	info := Info(s.hints.Report())
	read, write := f.bytes.Sieving(false), f.bytes.Sieving(true)
	if _, wanted := s.hints.Sieving(); wanted.Choice != access.Enable || f.mayRewriteHoles() {
		write.Choice = wanted.Choice
	}
	maps.Copy(info, Info{
		"cb_buffer_size":             strconv.FormatInt(s.window, 10),
		"cb_nodes":                   strconv.Itoa(len(s.aggregators)),
		"romio_aggregator_list":      joinRanks(s.aggregators),
		"ind_rd_buffer_size":         strconv.FormatInt(read.Buffer, 10),
		"ind_wr_buffer_size":         strconv.FormatInt(write.Buffer, 10),
		"romio_ds_write":             write.Choice.String(),
		"romio_filesystem_type":      strings.ToUpper(f.target.driver.Name()) + ": gompio driver",
		"romio_visibility_immediate": strconv.FormatBool(f.traits.Coherent),
		"mpi_memory_alloc_kinds":     "mpi,system",
		"gompio_version":             diag.Version(),
		"gompio_provider":            f.comm.Provider(),
		"gompio_shared_pointer":      f.sharedPointerKind(),
	})
	maps.Copy(info, f.traits.Hints)
	return info
}

func (f *File) sharedPointerKind() string {
	switch {
	case f.private.node != nil:
		return "memory"
	case f.private.counter != nil:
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
