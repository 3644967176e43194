package profile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// largestText leaves room for a profile that somebody has indented.
const largestText = 8 * largestFile

// openFile refuses what no profile can be, such as a pipe, on which a read might never end.
func openFile(path string) (*os.File, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("not a profile: it is no regular file")
	case info.Size() > largestText:
		return nil, fmt.Errorf("not a profile: it has %d bytes, and none has over %d", info.Size(), largestText)
	}
	return os.Open(path)
}

// ReadFile returns the text for Parse.
func ReadFile(path string) ([]byte, error) {
	file, err := openFile(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, largestText))
}

// readHeader returns the Job of a profile's first line.
func readHeader(path string) (*Job, error) {
	file, err := openFile(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	line := make([]byte, page)
	if _, err := io.ReadFull(file, line); err != nil {
		return nil, err
	}
	return parseHeader(line)
}

func parseHeader(line []byte) (*Job, error) {
	job := new(Job)
	return job, json.Unmarshal(slices.Concat(line, []byte(trailer)), job)
}

// List returns the paths of a folder's profiles, the newest first. Those with no readable header come last.
func List(folder string) (paths []string, err error) {
	entries, err := os.ReadDir(folder)
	created := map[string]time.Time{}
	for _, entry := range entries {
		if named, _ := filepath.Match("profile-*.json", entry.Name()); named && !entry.IsDir() {
			path := filepath.Join(folder, entry.Name())
			if job, err := readHeader(path); err == nil {
				created[path] = job.Created
			}
			paths = append(paths, path)
		}
	}
	slices.SortStableFunc(paths, func(a, b string) int { return created[b].Compare(created[a]) })
	return paths, err
}

// Parse reads a profile. Ranks that have written nothing are left out of Job.Ranks. So are those
// whose line is damaged or missing, as after a kill in the middle of a write; it returns their number.
func Parse(text []byte) (job *Job, damaged int, err error) {
	job = new(Job)
	whole := json.Unmarshal(text, job)
	header, rest, _ := bytes.Cut(text, []byte("\n"))
	if whole != nil {
		if job, err = parseHeader(header); err != nil {
			return nil, 0, fmt.Errorf("not a profile: %w", whole)
		}
	}
	switch {
	case job.Version > Version:
		return nil, 0, fmt.Errorf("the profile has version %d, and this gompio reads version %d", job.Version, Version)
	case job.Version < 1 || job.Size < 1 || job.Size > math.MaxInt32 || job.Stride < 1 || job.Stride > job.Size:
		return nil, 0, errors.New("not a profile: it has no valid version, size or stride")
	}
	if whole != nil {
		damaged = job.Slots()
		for line := range bytes.Lines(rest) {
			var rank *Rank
			if json.Unmarshal(bytes.TrimRight(line, ", \r\n"), &rank) == nil {
				damaged, job.Ranks = max(damaged-1, 0), append(job.Ranks, rank)
			}
		}
	}
	last := -1
	job.Ranks = slices.DeleteFunc(job.Ranks, func(r *Rank) bool {
		if r == nil {
			return true
		}
		if r.Rank <= last || r.Rank >= job.Size || !r.valid() {
			damaged++
			return true
		}
		last = r.Rank
		return false
	})
	return job, damaged, nil
}

// Slots returns the number of ranks that the profile has room for.
func (j *Job) Slots() int { return (j.Size + j.Stride - 1) / j.Stride }

// valid reports whether a recorder could have written r.
func (r *Rank) valid() bool {
	for _, f := range r.Files {
		if f == nil || !f.Map.valid() {
			return false
		}
		for _, c := range f.Calls {
			if c == nil || !c.valid() {
				return false
			}
		}
	}
	return r.Elapsed >= 0 && r.Timeline.valid() && len(r.Pending) <= mostPending
}

func (c *Calls) valid() bool {
	odd := func(b Bucket) bool { return min(b.From, b.Count, int64(b.Time)) < 0 || b.From&(b.From-1) != 0 }
	return min(c.Count, c.Bytes, c.Pieces, c.Span) >= 0 && slices.Min(c.Time[:]) >= 0 && !slices.ContainsFunc(c.Sizes, odd)
}
