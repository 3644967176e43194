package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/mpiio"
)

// A save writes a draft, NAME.partial-TOKEN, and renames it when it is whole. Its token is random,
// so no save can ever publish another's unfinished draft. The note NAME.partial holds the token,
// so that the next save can remove a killed one's draft without listing the directory.
// Only rank 0 calls the methods here.

const tokenLength = 16

func draftName(name, token string) string { return name + ".partial-" + token }

func (s *save) noteName() string { return s.name + ".partial" }

func (s *save) draft() string { return draftName(s.destination.name(), s.token) }

// newDraft finds the destination, removes the draft of any earlier save, and notes a new token.
func (s *save) newDraft(ctx context.Context) (err error) {
	if s.name == "" {
		return fmt.Errorf("%w: the name is empty", mpiio.ErrBadFile)
	}
	s.token = fmt.Sprintf("%0*x", tokenLength, rand.Uint64())
	alone := comm.RunLocal(ctx, 1, func(ctx context.Context, self *comm.Comm) error {
		err = s.writeNote(ctx, self)
		return nil
	})
	return cmp.Or(err, alone)
}

func (s *save) writeNote(ctx context.Context, self *comm.Comm) error {
	note, err := mpiio.Open(ctx, self, s.noteName(), mpiio.ReadWrite|mpiio.Create, s.options...)
	if err != nil {
		return err
	}
	earlier, err := s.readToken(ctx, note)
	if err != nil {
		return cmp.Or(err, note.Close(ctx))
	}
	if s.destination, err = findDestination(s.name, note); err == nil {
		err = s.replaceToken(ctx, note, earlier)
	}
	if err = cmp.Or(err, note.Close(ctx)); err != nil && earlier == "" {
		s.removeNote()
	}
	return err
}

// readToken returns nothing for a note that is new, or whose token a crash has lost.
func (s *save) readToken(ctx context.Context, note *mpiio.File) (string, error) {
	content := make([]byte, tokenLength+1)
	status, err := note.ReadAt(ctx, 0, mpiio.Slice(content))
	if err != nil {
		return "", err
	}
	token := strings.TrimRight(string(content), "\x00")
	if status.Bytes > tokenLength || strings.Trim(token, "0123456789abcdef") != "" {
		return "", fmt.Errorf("%w: a save needs the name %s, but some other file has it", mpiio.ErrFileExists, s.noteName())
	}
	return token, nil
}

func (s *save) replaceToken(ctx context.Context, note *mpiio.File, earlier string) error {
	if earlier != "" {
		err := mpiio.Delete(draftName(s.destination.name(), earlier), s.options...)
		if err != nil && !errors.Is(err, mpiio.ErrNoSuchFile) {
			return err
		}
	}
	if _, err := note.WriteAt(ctx, 0, mpiio.Slice([]byte(s.token))); err != nil {
		return err
	}
	return note.Sync(ctx)
}

func (s *save) removeNote() {
	_ = mpiio.Delete(s.noteName(), s.options...) // A note that stays does no harm.
}

// publish makes a whole draft the checkpoint.
func (s *save) publish() error {
	err := mpiio.Rename(s.draft(), s.destination.name(), s.options...)
	switch {
	case errors.Is(err, mpiio.ErrNoSuchFile):
		return fmt.Errorf("%w: %s is gone, as when a later save to the same name takes over", mpiio.ErrFileInUse, s.draft())
	case err != nil:
		s.discard()
	default:
		s.removeNote()
	}
	return err
}

// discard frees the space of a failed save. If the draft cannot be removed, or a later save has
// done so, the note is still needed.
func (s *save) discard() {
	if mpiio.Delete(s.draft(), s.options...) == nil {
		s.removeNote()
	}
}
