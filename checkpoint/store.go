package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gompio/gompio/checkpoint/internal/disk"
	"github.com/gompio/gompio/checkpoint/internal/errs"
	"github.com/gompio/gompio/checkpoint/internal/reader"
	"github.com/gompio/gompio/checkpoint/internal/zarr"
	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/internal/diag"
	"github.com/gompio/gompio/mpiio"
)

const stepAttribute = "step"

// A Store is a folder of a run's checkpoints. Each is a set in a folder "step-N", with the attribute "step".
//
// With [Keep], a store removes old checkpoints once it has saved a newer one, or restored all of one. It never
// removes that one, one of a later step, or a folder that holds anything that it did not write.
// If such a folder has the name that a save needs, it is renamed to "kept-step-N-...", with a warning.
type Store struct {
	comm     *comm.Comm
	folder   string
	settings settings
	pending  *Pending
	skipped  []error
	// Only rank 0 reads these, by step.
	known  map[int]condition
	warned map[int]bool
}

// A condition is what a store has learnt of a step's folder.
type condition int

const (
	unexamined condition = iota
	kept                 // it counts towards Keep
	damaged              // it failed to load
)

// NewStore returns the store in a folder, which its first save creates. It does not communicate or
// touch the file system. Only one goroutine of a rank may use a Store.
func NewStore(c *comm.Comm, folder string, options ...Option) *Store {
	return &Store{comm: c, folder: folder, settings: collect(options), known: map[int]condition{}, warned: map[int]bool{}}
}

// Path returns the folder of a step's checkpoint, for [LoadSet], [Inspect] and [Verify].
func (s *Store) Path(step int) string {
	if s.folder == "" {
		return "" // It is refused as a name, where "/step-1" would not be.
	}
	return strings.TrimRight(s.folder, "/") + "/" + stepName(step)
}

func stepName(step int) string { return reader.StepPrefix + strconv.Itoa(step) }

// Save is [SaveSet] for a step, which may not be negative. It first waits for the last StartSave.
func (s *Store) Save(ctx context.Context, step int, set Set) error {
	j, save, err := s.newSave(ctx, step, set)
	if err == nil {
		_, err = j.run(ctx, save)
	}
	return err
}

// StartSave is Save in the background, as the function [StartSave] describes. It first waits for the
// last one, so there is only ever one copy of the set. If that one failed, it returns its error
// and starts nothing.
func (s *Store) StartSave(ctx context.Context, step int, set Set) error {
	j, save, err := s.newSave(ctx, step, set)
	if err == nil {
		s.pending, err = j.start(ctx, save)
	}
	return err
}

// Wait waits for the last StartSave, and returns its error unless that has been returned already.
func (s *Store) Wait(ctx context.Context) error {
	if s.pending == nil {
		return nil
	}
	if err := s.pending.await(ctx); err != nil {
		return err
	}
	_, err := s.pending.Wait(ctx)
	s.pending = nil
	return err
}

func (s *Store) newSave(ctx context.Context, step int, set Set) (job, *setSave, error) {
	j := newJob("save", s.comm, s.Path(step), s.settings.io)
	if err := s.Wait(ctx); err != nil {
		return j, nil, err
	}
	var invalid error
	if step < 0 {
		invalid = fmt.Errorf("the step %d is negative", step)
	}
	if err := j.agreeOnText(ctx, invalid, fmt.Sprint("step ", step)); err != nil {
		return j, nil, err
	}
	withStep := Set{stepAttribute: Attribute(&step)}
	maps.Copy(withStep, set)
	save, err := newSetSave(ctx, j, withStep, s.settings, func(attributes zarr.Object) error {
		if !isStep(attributes, step) {
			return fmt.Errorf("the item %q must be an attribute that holds the step, %d", stepAttribute, step)
		}
		return nil
	})
	if err == nil {
		save.occupied, save.published = setAside, func(folder disk.Path) { s.retire(folder.Parent(), step) }
	}
	return j, save, err
}

func isStep(attributes zarr.Object, step int) bool {
	return string(attributes[stepAttribute]) == strconv.Itoa(step)
}

func setAside(target disk.Path) error {
	aside, err := target.SetAside()
	if err == nil {
		diag.Warn("something that the store did not write had the name of a checkpoint, and was renamed",
			slog.String("from", target.String()), slog.String("to", aside.String()))
	}
	return err
}

// Steps returns the steps that have a folder, sound or not, in rising order.
func (s *Store) Steps(ctx context.Context) ([]int, error) {
	return s.steps(ctx, newJob("list", s.comm, s.folder, s.settings.io), false)
}

func (s *Store) steps(ctx context.Context, j job, sweep bool) ([]int, error) {
	return fromFirstRank(ctx, j, func() (steps []int, err error) {
		folder, err := disk.Locate(s.folder, "", s.settings.io)
		if err != nil {
			return nil, err
		}
		if folder.Refresh(); sweep {
			_, _ = folder.Sweep() // The listing that follows gives the error.
		}
		entries, err := folder.List()
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		return stepsAmong(entries, func(entry fs.DirEntry) bool { return !entry.Type().IsRegular() }), err
	})
}

func stepsAmong(entries []fs.DirEntry, counts func(fs.DirEntry) bool) (steps []int) {
	for _, entry := range entries {
		if step, ok := parseStep(entry.Name()); ok && counts(entry) {
			steps = append(steps, step)
		}
	}
	slices.Sort(steps)
	return steps
}

func parseStep(name string) (step int, ok bool) {
	step, err := strconv.Atoi(strings.TrimPrefix(name, reader.StepPrefix))
	return step, err == nil && step >= 0 && stepName(step) == name
}

// Restore is [LoadSet] from the latest checkpoint that is sound, and returns its step. It passes over
// damaged ones with a warning; see [Store.Skipped]. It also removes what killed saves left.
//
// If none is sound the error is [ErrNoCheckpoint], and also [ErrCorrupt] if any was damaged.
// The cells of arrays are then undefined, so set the first state after Restore, not before.
func (s *Store) Restore(ctx context.Context, set Set) (step int, err error) {
	return s.RestoreUpTo(ctx, math.MaxInt, set)
}

// RestoreUpTo is [Store.Restore] without the checkpoints after a step.
func (s *Store) RestoreUpTo(ctx context.Context, last int, set Set) (step int, err error) {
	j := newJob("restore", s.comm, s.folder, s.settings.io)
	if err := s.Wait(ctx); err != nil {
		return 0, err
	}
	if err := j.agreeOnText(ctx, s.settings.check(), fmt.Sprint("up to step ", last)); err != nil {
		return 0, err
	}
	s.skipped = nil
	for tried := map[int]bool{}; ; {
		// Another job may add and remove checkpoints meanwhile, so each try has a new listing.
		steps, err := s.steps(ctx, j, true)
		if err != nil {
			return 0, err
		}
		if steps = slices.DeleteFunc(steps, func(step int) bool { return step > last || tried[step] }); len(steps) == 0 {
			return 0, j.fail(as(mpiio.ErrNoSuchFile, errors.Join(append([]error{ErrNoCheckpoint}, s.skipped...)...)))
		}
		step := steps[len(steps)-1]
		tried[step] = true
		l, unsound, err := s.load(ctx, step, set)
		if err == nil {
			return step, s.restored(ctx, l, step)
		} else if !unsound {
			return 0, err
		}
		if s.skipped, s.known[step] = append(s.skipped, err), damaged; j.first() {
			diag.Warn("skipping a checkpoint that is not sound", slog.Int("step", step), slog.String("cause", err.Error()))
		}
	}
}

// load also tells whether a failure is the checkpoint's, so that an older one may do.
func (s *Store) load(ctx context.Context, step int, set Set) (l *setLoad, unsound bool, err error) {
	l, err = newJob("load", s.comm, s.Path(step), s.settings.io).withSet(ctx, s.settings, func(l *setLoad) error {
		if err := checkStep(l.root, step); err != nil {
			return l.fail(err)
		}
		return l.load(ctx, set)
	})
	// Another library's group that does not fit is not this run's, whatever its name.
	if errors.Is(err, ErrMismatch) && !l.root.Marked() {
		return nil, true, err
	}
	return l, errors.Is(err, ErrCorrupt) || errors.Is(err, fs.ErrNotExist) || disk.Unreadable(err), err
}

// restored does the removing that a kill may have cut short.
func (s *Store) restored(ctx context.Context, l *setLoad, step int) error {
	s.known[step] = cmp.Or(s.known[step], kept) // It counts even if it was edited.
	sound, err := l.checkedAll(ctx)
	if err != nil {
		return err
	}
	return l.onFirstRank(ctx, func() error {
		if diag.Explain("restored a checkpoint", slog.String("folder", l.name)); sound {
			s.retire(l.folder.Parent(), step)
		}
		return nil
	})
}

// checkStep notices a checkpoint that has been given another's name.
func checkStep(root zarr.Node, step int) error {
	if saved := root.Attributes[stepAttribute]; saved != nil && root.Marked() && !isStep(root.Attributes, step) {
		return errs.Corrupt("its name says step %d, but its attribute says %.80s", step, saved)
	}
	return nil
}

// Skipped returns why the last Restore passed over checkpoints, the newest first.
func (s *Store) Skipped() []error { return slices.Clone(s.skipped) }

// retire removes what a sound checkpoint makes needless. A failure here does not undo the save.
func (s *Store) retire(folder disk.Path, sound int) {
	if s.settings.keep == math.MaxInt {
		return
	}
	s.known[sound] = kept
	entries, err := folder.List()
	room := s.settings.keep - 1
	for _, step := range slices.Backward(stepsAmong(entries, fs.DirEntry.IsDir)) {
		if step >= sound {
			continue
		}
		if s.known[step] == kept && room > 0 {
			room--
			continue
		}
		path := folder.Join(stepName(step))
		switch attributes, owned := reader.Owned(path); {
		case isStep(attributes, step) && s.known[step] != damaged && room > 0:
			s.known[step], room = kept, room-1
		case owned && (attributes == nil || isStep(attributes, step)):
			err = errors.Join(err, path.Retire())
			delete(s.known, step)
		case !s.warned[step] && !path.Gone():
			s.warned[step] = true
			diag.Warn("not removing an old checkpoint's folder, which holds something that the store did not write", slog.String("folder", path.String()))
		}
	}
	if err != nil {
		diag.Warn("cannot remove an old checkpoint", slog.String("cause", err.Error()))
	}
}
