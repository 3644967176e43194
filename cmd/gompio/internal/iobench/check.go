package iobench

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/gompio/gompio/comm"
)

// ErrWrongData reports that the file or a read buffer did not hold what was written.
var ErrWrongData = errors.New("wrong data")

// digest is summed over shared-pointer records, which land in any order.
func digest(word int64) int64 { return int64(uint64(word+1) * (uint64(word) + 0x9e3779b97f4a7c15)) }

func (j *job) wantedDigest() (sum int64) {
	for i := range j.fileWords {
		sum += digest(i)
	}
	return sum
}

// checkFile reads the file without the engine.
func (j *job) checkFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if size, err := file.Seek(0, io.SeekEnd); err != nil {
		return err
	} else if want := j.fileWords * wordBytes; size != want {
		return fmt.Errorf("%w: the file has %d bytes, want %d", ErrWrongData, size, want)
	}
	var order binary.ByteOrder = binary.NativeEndian
	if j.datarep != "native" {
		order = binary.BigEndian
	}
	var sum int64
	buffer := make([]byte, 512<<10)
	for at := int64(0); at < j.fileWords; {
		chunk := buffer[:min(int64(len(buffer)), (j.fileWords-at)*wordBytes)]
		if _, err := file.ReadAt(chunk, at*wordBytes); err != nil {
			return err
		}
		for ; len(chunk) > 0; chunk, at = chunk[wordBytes:], at+1 {
			word := int64(order.Uint64(chunk))
			if j.access == shared {
				sum += digest(word)
			} else if word != at {
				return fmt.Errorf("%w: word %d of the file is %d", ErrWrongData, at, word)
			}
		}
	}
	if j.access == shared && sum != j.wantedDigest() {
		return fmt.Errorf("%w: records were lost in the file", ErrWrongData)
	}
	return nil
}

func (j *job) checkRead(ctx context.Context, c *comm.Comm, got []int64) error {
	if j.access != shared {
		if !slices.Equal(got, j.words) {
			return fmt.Errorf("%w: rank %d read other words than it wrote", ErrWrongData, c.Rank())
		}
		return nil
	}
	sum := []int64{0}
	for _, word := range got {
		sum[0] += digest(word)
	}
	if err := c.Allreduce(ctx, sum, comm.Sum); err != nil {
		return err
	}
	if sum[0] != j.wantedDigest() {
		return fmt.Errorf("%w: records were lost in reading", ErrWrongData)
	}
	return nil
}
