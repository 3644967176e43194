package report

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/gompio/gompio/internal/profile"
)

// Load reports on a profile, or on the newest one in a folder that can be read.
func Load(path string) (*Report, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	paths := []string{path}
	if info.IsDir() {
		if paths, err = profile.List(path); err != nil {
			return nil, err
		}
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("%v holds no profile: run the job with %s set to it", Text(path), profile.Variable)
	}
	var failures []error
	for _, candidate := range paths {
		r, err := loadFile(candidate)
		if err != nil {
			failures = append(failures, fmt.Errorf("%v: %w", Text(candidate), err))
			continue
		}
		for _, failure := range failures {
			r.note("Skipped %v.", Text(failure.Error()))
		}
		if len(paths) > 1 {
			r.note("The folder holds %d profiles. This is the newest that can be read; for another, name its file.", len(paths))
		}
		return r, nil
	}
	return nil, errors.Join(failures...)
}

func loadFile(path string) (*Report, error) {
	text, err := profile.ReadFile(path)
	if err != nil {
		return nil, cmp.Or(errors.Unwrap(err), err) // The caller names the file.
	}
	return parse(path, text)
}

func parse(path string, text []byte) (*Report, error) {
	job, damaged, err := profile.Parse(text)
	if err != nil {
		return nil, err
	}
	if len(job.Ranks) == 0 && damaged > 0 {
		return nil, errors.New("the records of all ranks are damaged")
	}
	return analyse(path, job, damaged), nil
}
