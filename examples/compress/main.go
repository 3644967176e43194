// Compress turns a large text file into one ordered, compressed file, with all ranks at work.
//
//	compress [-ranks R] INPUT OUTPUT.zst
//
// Each rank compresses whole lines into a zstd frame, and an ordered write puts the frames in the
// order of the text, so `zstd -d` gives INPUT back. OUTPUT.zst.index gets a line for each frame: where it
// begins in the text and in OUTPUT.zst, and its length there. A frame can be decompressed on its own.
// It replaces no file.
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/klauspost/compress/zstd"

	"github.com/gompio/gompio/comm"
	"github.com/gompio/gompio/mpiio"
)

// A frame has the lines that begin in so many bytes. Only a line that is longer than that is cut.
const frameSize = 4 << 20

func main() {
	log.SetFlags(0)
	ranks := flag.Int("ranks", 4, "the number of ranks")
	if flag.Parse(); flag.NArg() != 2 {
		log.Fatal("usage: compress [-ranks R] INPUT OUTPUT.zst")
	}
	err := comm.Run(context.Background(), *ranks, func(ctx context.Context, c *comm.Comm) error {
		return compress(ctx, c, flag.Arg(0), flag.Arg(1), frameSize)
	})
	if err != nil {
		log.Fatal(err)
	}
}

func compress(ctx context.Context, c *comm.Comm, input, output string, frameSize int64) error {
	text, err := os.Open(input)
	if err != nil {
		return err
	}
	defer text.Close()
	info, err := text.Stat()
	if err != nil {
		return err
	} else if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", input)
	}
	return create(ctx, c, output, func(frames *mpiio.File) error {
		return create(ctx, c, output+".index", func(index *mpiio.File) error {
			return writeFrames(ctx, c, io.NewSectionReader(text, 0, info.Size()), frames, index, frameSize)
		})
	})
}

// create leaves a whole file or none.
func create(ctx context.Context, c *comm.Comm, name string, write func(*mpiio.File) error) error {
	f, err := mpiio.Open(ctx, c, name, mpiio.WriteOnly|mpiio.Create|mpiio.Exclusive)
	if err != nil {
		return err
	}
	if err = write(f); err == nil {
		err = f.Sync(ctx)
	}
	if err = errors.Join(err, f.Close(ctx)); err != nil && c.Rank() == 0 {
		err = errors.Join(err, mpiio.Delete(name))
	}
	return err
}

func writeFrames(ctx context.Context, c *comm.Comm, text *io.SectionReader, frames, index *mpiio.File, frameSize int64) error {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true))
	if err != nil {
		return err
	}
	var frame []byte
	for round := int64(0); round <= text.Size(); round += frameSize * int64(c.Size()) {
		mine := round + frameSize*int64(c.Rank())
		start, lines, err := readLines(text, mine, frameSize)
		if err = agree(ctx, c, err); err != nil {
			return err
		}
		if frame = frame[:0]; len(lines) > 0 || mine == 0 {
			frame = encoder.EncodeAll(lines, frame)
		}
		status, err := frames.WriteOrdered(ctx, mpiio.Slice(frame))
		if err != nil {
			return err
		}
		var entry []byte
		if len(frame) > 0 {
			entry = fmt.Appendln(nil, start, status.Offset, len(frame))
		}
		if _, err := index.WriteOrdered(ctx, mpiio.Slice(entry)); err != nil {
			return err
		}
	}
	return nil
}

// agree keeps a rank that cannot read from leaving the others in a collective call.
func agree(ctx context.Context, c *comm.Comm, mine error) error {
	failures := []int{0}
	if mine != nil {
		failures[0] = 1
	}
	if err := errors.Join(mine, comm.Allreduce(ctx, c, failures, comm.Sum)); err != nil || failures[0] == 0 {
		return err
	}
	return errors.New("another rank cannot read the input")
}

// readLines returns the lines that begin in a stretch of the text, and where the first one does.
func readLines(text *io.SectionReader, from, length int64) (start int64, lines []byte, err error) {
	start, startErr := nextLine(text, from, length)
	end, endErr := nextLine(text, from+length, length)
	if err := errors.Join(startErr, endErr); err != nil || start == end {
		return start, nil, err
	}
	lines = make([]byte, end-start)
	_, err = io.ReadFull(io.NewSectionReader(text, start, end-start), lines)
	return start, lines, err
}

// nextLine returns the first start of a line from an offset on, or the offset if none is within reach.
func nextLine(text *io.SectionReader, offset, reach int64) (int64, error) {
	if offset == 0 || offset >= text.Size() {
		return min(offset, text.Size()), nil
	}
	rest, err := bufio.NewReader(io.NewSectionReader(text, offset-1, reach)).ReadBytes('\n')
	switch end := offset - 1 + int64(len(rest)); {
	case err == nil || end == text.Size():
		return end, nil
	case errors.Is(err, io.EOF):
		return offset, nil
	}
	return 0, err
}
