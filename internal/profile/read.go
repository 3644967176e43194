package profile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
)

// readHeader returns the Job of a profile's first line.
func readHeader(path string) (*Job, error) {
	file, err := os.Open(path)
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

// Latest returns the path of the newest profile in a folder, and how many there are.
func Latest(folder string) (path string, count int, err error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return "", 0, err
	}
	newest := 0
	for _, entry := range entries {
		var number int
		if _, err := fmt.Sscanf(entry.Name(), "profile-%d.json", &number); err == nil && fileName("", number) == entry.Name() {
			newest, count = max(newest, number), count+1
		}
	}
	if count == 0 {
		return "", 0, fmt.Errorf("%s holds no profile: run the job with %s set to it", folder, Variable)
	}
	return fileName(folder, newest), count, nil
}

// Parse reads a profile. Ranks that have written nothing are left out of Job.Ranks. So are those
// whose line is damaged, as by a kill in the middle of a write; it returns their number.
func Parse(text []byte) (job *Job, damaged int, err error) {
	job = new(Job)
	if whole := json.Unmarshal(text, job); whole != nil {
		header, rest, _ := bytes.Cut(text, []byte("\n"))
		if job, err = parseHeader(header); err != nil {
			return nil, 0, fmt.Errorf("not a profile: %w", whole)
		}
		for line := range bytes.Lines(rest) {
			var rank *Rank
			if string(line) != trailer && json.Unmarshal(bytes.TrimRight(line, ", \r\n"), &rank) != nil {
				damaged, rank = damaged+1, nil
			}
			job.Ranks = append(job.Ranks, rank)
		}
	}
	if job.Version != Version {
		return nil, 0, fmt.Errorf("the profile has version %d, and this gompio reads version %d", job.Version, Version)
	}
	job.Ranks = slices.DeleteFunc(job.Ranks, func(r *Rank) bool { return r == nil })
	return job, damaged, nil
}
