package disk

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/gompio/gompio/checkpoint/internal/zarr"
	"github.com/gompio/gompio/fs/driver"
	"github.com/gompio/gompio/internal/diag"
	"github.com/gompio/gompio/mpiio"
)

// A Draft is a file or a folder that a save writes beside its target, and renames when it is whole.
// The save holds a lock in it meanwhile, by which [Path.Sweep] tells it from a killed one's.
type Draft struct {
	Path
	target   Path
	isFolder bool
	token    token
	old      fs.FileInfo // nil if the target does not exist, or is not a path of the system
	locked   File
	noted    bool
}

// longestStem leaves room for a token in a name of 255 bytes.
const longestStem = 200

func newDraft(target Path, isFolder bool) (*Draft, error) {
	d := &Draft{target: target, isFolder: isFolder, token: newToken()}
	if target.at.System {
		old, err := os.Stat(target.at.Path) // This also refuses a circle of links.
		if ignoreAbsence(err) != nil {
			return nil, err
		}
		d.old, d.target = old, target.With(lastLink(target.at.Path))
	}
	return d, nil
}

// lastLink returns where a path leads. Unlike filepath.EvalSymlinks it needs no file there.
func lastLink(path string) string {
	link := strings.TrimRight(path, "/")
	target, err := os.Readlink(link)
	if err != nil {
		return path
	}
	if !filepath.IsAbs(target) {
		folder, _ := filepath.Split(link)
		target = folder + target
	}
	return lastLink(target)
}

// NewFile begins to replace a file. The caller opens the draft, creating it if need be, and then
// calls Lock before it writes. In the end it calls Publish or Discard.
func NewFile(target Path) (*Draft, error) {
	d, err := newDraft(target, false)
	if err != nil {
		return nil, err
	}
	if d.old != nil && !d.old.Mode().IsRegular() {
		return nil, fmt.Errorf("%w: it is not a regular file, so a save may not replace it", mpiio.ErrBadFile)
	}
	d.Path = d.target.fileDraft(d.token)
	running.Store(d.token, true)
	if errors.Is(d.Parent().sweepSometimes(), errors.ErrUnsupported) {
		err = d.writeNote()
	}
	if err == nil && d.old != nil {
		err = mpiio.CreateLike(d.Name(), d.target.Name(), d.options...)
	}
	if err != nil {
		d.Discard()
		return nil, err
	}
	return d, nil
}

func (p Path) fileDraft(t token) Path {
	stem := strings.ToValidUTF8(p.Base()[:min(len(p.Base()), longestStem)], "")
	return p.Sibling(stem + partial + t.String())
}

// A folder's leftovers begin with a dot, so that no pattern for checkpoints matches them.
func (p Path) leftover(kind string, t token) Path {
	return p.Sibling("." + p.Base() + kind + t.String())
}

// NewFolder begins to write or replace a Zarr group. The caller fills the draft with all but its
// zarr.json, and then calls PublishFolder or Discard.
func NewFolder(ctx context.Context, target Path) (*Draft, error) {
	d, err := newDraft(target, true)
	if err != nil {
		return nil, err
	}
	if base := d.target.Base(); strings.Trim(base, ".") == "" || len(base) > longestStem {
		return nil, fmt.Errorf("%w: the folder needs a name of its own, of at most %d bytes", mpiio.ErrBadFile, longestStem)
	}
	d.Path = d.target.leftover(partial, d.token)
	running.Store(d.token, true)
	if err := d.makeFolder(ctx); err != nil {
		d.Discard()
		return nil, err
	}
	return d, nil
}

func (d *Draft) makeFolder(ctx context.Context) error {
	err := d.Parent().sweepSometimes()
	if errors.Is(err, fs.ErrNotExist) {
		if err := d.Parent().MkdirAll(); err != nil {
			return err
		}
	}
	if err := d.Mkdir(); err != nil {
		return err
	}
	if d.old != nil && d.old.IsDir() {
		keepOwner(d.at.Path, d.old)
		if err := d.setMode(0o700); err != nil {
			return err
		}
	}
	if err := d.Lock(ctx); err != nil {
		return err
	}
	return d.locked.writeFull([]byte(zarr.Head))
}

func lockFile(draft Path, isFolder bool) Path {
	if isFolder {
		return draft.Join(zarr.MetadataFile)
	}
	return draft
}

// Lock shows other processes that the save is alive.
func (d *Draft) Lock(ctx context.Context) error {
	f, err := lockFile(d.Path, d.isFolder).open(driver.OpenOptions{Write: true, Create: d.isFolder, Exclusive: d.isFolder})
	if err != nil {
		return err
	}
	d.locked = f
	if locker := f.locker(); locker != nil {
		_ = locker.Lock(ctx, lockedByte, 1, true) // Where it fails so does a sweep's, which then leaves the draft alone.
	}
	return nil
}

// setMode gives the draft the old permissions and some more.
func (d *Draft) setMode(more fs.FileMode) error {
	if d.old == nil || d.old.IsDir() != d.isFolder {
		return nil
	}
	// A file system that has one mode for all files may refuse even a change to the same.
	mode := d.old.Mode()&(fs.ModePerm|fs.ModeSetgid) | more
	if now, err := os.Stat(d.at.Path); err != nil || now.Mode()&(fs.ModePerm|fs.ModeSetgid) == mode {
		return err
	}
	return os.Chmod(d.at.Path, mode)
}

// Publish puts a whole, synced file in its target's place. If it fails, it discards the draft.
func (d *Draft) Publish() error {
	err := d.setMode(0)
	if err == nil {
		err = d.Rename(d.target)
	}
	return d.end(err)
}

// Target returns what the draft is to replace, with links followed.
func (d *Draft) Target() Path { return d.target }

// Complete writes and syncs a folder's zarr.json.
func (d *Draft) Complete(document []byte) error { return d.locked.writeDurably(document) }

// PublishFolder is Publish for a folder. It replaces an existing one, with all that is in it, only if
// makeWay says so, and asks again if another save takes the name first.
func (d *Draft) PublishFolder(makeWay func(target Path) (replace bool, err error)) (err error) {
	for range publishTries {
		var replace bool
		if replace, err = makeWay(d.target); err != nil {
			break
		} else if replace {
			err = d.replaceFolder()
		} else {
			err = d.Rename(d.target)
		}
		if !errors.Is(err, fs.ErrExist) {
			break
		}
	}
	return d.end(err)
}

// publishTries ends a race that some file system's stale listing could keep up for ever.
const publishTries = 8

func (d *Draft) replaceFolder() error {
	if d.at.System && exchange(d.at.Path, d.target.at.Path) == nil {
		err := d.Parent().SyncDir()
		d.Discard()
		return err
	}
	// If the process dies between the two renames, the next sweep undoes the first.
	old := d.target.leftover(replaced, d.token)
	err := ignoreAbsence(d.target.Rename(old))
	if err == nil {
		err = d.Rename(d.target)
	}
	warn(old, old.settle(d.target))
	return err
}

func (d *Draft) end(failure error) error {
	if failure != nil {
		d.Discard()
	} else {
		d.release()
	}
	return failure
}

// Discard frees the space of a save that failed. What it cannot remove is left to a later sweep.
func (d *Draft) Discard() {
	d.unlock() // NFS would keep an open file under another name.
	if d.removeAll(d.isFolder) != nil {
		d.noted = false
	}
	d.release()
}

func (d *Draft) unlock() {
	if d.locked.File != nil {
		_ = d.locked.Close() // Whatever it wrote has been synced, or is not wanted.
		d.locked = File{}
	}
}

func (d *Draft) release() {
	d.unlock()
	running.Delete(d.token)
	if d.noted {
		_ = d.note().remove() // One that stays does no harm.
	}
}

// A driver that cannot list a folder needs a note, which tells the next save to the name of this one's draft.
func (d *Draft) note() Path { return d.target.With(d.target.at.Path + ".partial") }

func (d *Draft) writeNote() error {
	if text, err := d.note().ReadFile(64); !errors.Is(err, fs.ErrNotExist) {
		earlier, ok := parseToken(string(text))
		if err != nil || !ok && len(text) > 0 || ok && !abandoned(d.target.fileDraft(earlier), false, earlier) {
			return nil // The name is somebody else's.
		}
		if err := d.target.fileDraft(earlier).removeAll(false); err != nil {
			return err
		}
		if err := d.note().remove(); err != nil {
			return err
		}
	}
	err := d.note().WriteFile([]byte(d.token.String()))
	if d.noted = !errors.Is(err, fs.ErrExist); !d.noted {
		return nil
	}
	return err
}

// Retire removes a folder, so that it is whole for as long as it has its name.
func (p Path) Retire() error { return p.retireAs(p.leftover(removed, newToken())) }

func (p Path) retireAs(renamed Path) error {
	if err := p.Rename(renamed); err != nil {
		return ignoreAbsence(err)
	}
	return renamed.removeAll(true)
}

// SetAside moves a file or a folder to a name that no save will want or remove.
func (p Path) SetAside() (Path, error) {
	aside := p.Sibling(fmt.Sprintf("kept-%s-%08x", p.Base(), newToken().Random))
	return aside, p.Rename(aside)
}

func warn(p Path, err error) {
	if err != nil && !errors.Is(err, fs.ErrPermission) && mpiio.ClassOf(err) != mpiio.ErrReadOnly {
		diag.Warn("cannot remove what an earlier save left", slog.String("file", p.String()), slog.String("cause", err.Error()))
	}
}
