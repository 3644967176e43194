package checkpoint

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/mpiio"
)

// A save writes a draft, NAME.partial-TOKEN, and renames it when it is whole. Its token is random,
// so no save can ever publish another's unfinished draft. The note NAME.partial holds the token,
// so that the next save can remove a killed one's draft without listing the directory.
// Only rank 0 calls the functions here.

const tokenLength = 16

func (j job) noteName() string { return j.name + ".partial" }

func (j job) draftName(token []byte) string { return j.noteName() + "-" + string(token) }

// newDraft removes the draft of any earlier save, and notes the token that it returns.
func (j job) newDraft(ctx context.Context) (token []byte, err error) {
	if j.name == "" {
		return nil, fmt.Errorf("%w: the name is empty", mpiio.ErrBadFile)
	}
	token = fmt.Appendf(nil, "%0*x", tokenLength, rand.Uint64())
	alone := comm.RunLocal(ctx, 1, func(ctx context.Context, self *comm.Comm) error {
		var note *mpiio.File
		if note, err = mpiio.Open(ctx, self, j.noteName(), mpiio.ReadWrite|mpiio.Create, j.options...); err == nil {
			err = cmp.Or(j.replaceToken(ctx, note, token), note.Close(ctx))
		}
		return nil
	})
	return token, cmp.Or(err, alone)
}

func (j job) replaceToken(ctx context.Context, note *mpiio.File, token []byte) error {
	earlier := make([]byte, tokenLength)
	if _, err := note.ReadAt(ctx, 0, mpiio.Slice(earlier)); err != nil {
		return err
	}
	if _, notToken := hex.DecodeString(string(earlier)); notToken == nil {
		if err := mpiio.Delete(j.draftName(earlier), j.options...); err != nil && !errors.Is(err, mpiio.ErrNoSuchFile) {
			return err
		}
	}
	if _, err := note.WriteAt(ctx, 0, mpiio.Slice(token)); err != nil {
		return err
	}
	return note.Sync(ctx)
}

// publish makes a whole draft the checkpoint.
func (j job) publish(draft string) error {
	err := mpiio.Rename(draft, j.name, j.options...)
	switch {
	case errors.Is(err, mpiio.ErrNoSuchFile):
		return fmt.Errorf("%w: %s is gone, as when a later save to the same name takes over", mpiio.ErrFileInUse, draft)
	case err != nil:
		j.discard(draft)
	default:
		_ = mpiio.Delete(j.noteName(), j.options...) // A note that stays does no harm.
	}
	return err
}

// discard frees the space of a failed save. If the draft cannot be removed, or a later save has
// done so, the note is still needed.
func (j job) discard(draft string) {
	if mpiio.Delete(draft, j.options...) == nil {
		_ = mpiio.Delete(j.noteName(), j.options...) // The save's own error says more.
	}
}
