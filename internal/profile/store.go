package profile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// Lines are whole pages, so that the clients of a shared file system never write the same one.
	page         = 4 << 10
	longestLine  = 32 << 10
	largestFile  = 16 << 20
	mostLines    = largestFile / (2 * page)
	headerSuffix = `,"ranks":[`
	lineEnd      = ",\n"
	// trailer gives the last line's comma something to precede.
	trailer = "null]}\n"
)

// A store is a job's file in the folder of profiles.
type store struct {
	folder string
	job    Job
	// since is a time before any rank of the job can have made the file, and after any earlier job did.
	// It is zero if all ranks live in this process, so that no file which exists can be theirs.
	since           time.Time
	lines, lineSize int
	path            func() (string, error)
}

func newStore(folder string, size int, since time.Time) *store {
	s := &store{folder: folder, since: since}
	s.job = Job{Version: Version, Size: size, Stride: (size + mostLines - 1) / mostLines}
	s.job.Command = fmt.Sprintf("%.200s", filepath.Base(os.Args[0]))
	s.job.ID = fmt.Sprintf("%.200s", jobID())
	s.lines = s.job.Slots()
	s.lineSize = min(largestFile/s.lines/page*page, longestLine)
	absolute, err := filepath.Abs(folder) // The program may change its directory.
	s.path = sync.OnceValues(func() (string, error) {
		if err != nil {
			return "", err
		}
		return s.find(absolute)
	})
	return s
}

func fileName(folder string, number int) string {
	return filepath.Join(folder, fmt.Sprintf("profile-%d.json", number))
}

// find returns the first file in the folder that is this job's, and makes it if no other rank has.
func (s *store) find(folder string) (string, error) {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return "", err
	}
	for number := 1; ; number++ {
		path := fileName(folder, number)
		found, err := readHeader(path)
		if errors.Is(err, fs.ErrNotExist) {
			if err = s.create(path); !errors.Is(err, fs.ErrExist) {
				return path, err
			}
			found, err = readHeader(path)
		}
		if err != nil {
			if _, unreachable := os.Lstat(path); unreachable != nil {
				return "", unreachable
			}
			continue
		}
		if !s.since.IsZero() && !found.Created.Before(s.since) && found.Size == s.job.Size && found.ID == s.job.ID {
			return path, nil
		}
	}
}

// create gives the file its name only when it is whole.
func (s *store) create(path string) error {
	job := s.job
	job.Created = time.Now()
	header, err := json.Marshal(&job)
	if err != nil {
		return err
	}
	// Writing past the limit would end a C program with SIGXFSZ.
	var limit unix.Rlimit
	if size := page + s.lines*s.lineSize + len(trailer); unix.Getrlimit(unix.RLIMIT_FSIZE, &limit) == nil && uint64(size) > limit.Cur {
		return fmt.Errorf("%d bytes: %w", size, unix.EFBIG)
	}
	text := padded(append(header[:len(header)-1], headerSuffix...), page, "\n")
	text = append(append(text, bytes.Repeat(padded([]byte("null"), s.lineSize, lineEnd), s.lines)...), trailer...)
	partial := fmt.Sprintf("%s.%d.%d", path, os.Getpid(), job.Created.UnixNano())
	defer os.Remove(partial)
	if err := os.WriteFile(partial, text, 0o666); err != nil {
		return err
	}
	return os.Link(partial, path)
}

func padded(text []byte, size int, end string) []byte {
	return append(append(text, bytes.Repeat([]byte{' '}, size-len(text)-len(end))...), end...)
}

// write replaces a rank's line. Closing the file each time sends it to a file server, and holds no descriptor.
func (s *store) write(rank int, line []byte) error {
	path, err := s.path()
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(padded(line, s.lineSize, lineEnd), int64(page+rank/s.job.Stride*s.lineSize))
	return errors.Join(err, file.Close())
}
