package hint

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	siteFile = "/etc/romio-hints"
	// largestFile keeps a data file that was named by mistake from being read.
	largestFile = 64 << 10
)

// ApplyFiles lays the site's hint file over s, and then the one that ROMIO_HINTS names.
func (s *Settings) ApplyFiles() (warnings []string, err error) {
	for _, path := range []string{siteFile, os.Getenv("ROMIO_HINTS")} {
		if path == "" {
			continue
		}
		text, unread := readText(path)
		if path == siteFile && errors.Is(unread, fs.ErrNotExist) {
			continue
		}
		if unread != nil {
			warnings = append(warnings, "the hint file is ignored: "+unread.Error())
			continue
		}
		more, failure := s.applyText(path, text)
		warnings, err = append(warnings, more...), cmp.Or(err, failure)
	}
	return warnings, err
}

func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	decoded := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, largestFile+1))
	if len(text) > largestFile {
		err = fmt.Errorf("%s is larger than %d KiB", path, largestFile>>10)
	}
	return string(text), err
}

// applyText reads lines of "key value" or "key = value". A # starts a comment.
func (s *Settings) applyText(path, text string) (warnings []string, err error) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	for i, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(strings.Replace(line, "=", " ", 1))
		if len(words) == 0 {
			continue
		}
		name, value := strings.TrimSuffix(words[0], ":"), strings.Trim(strings.Join(words[1:], " "), `"'`)
		warning, failure := s.set(name, value)
		if warning == "" && value == "" {
			warning = fmt.Sprintf("hint %.64q is ignored: it has no value", name)
		}
		if warning != "" {
			warnings = append(warnings, fmt.Sprintf("%s:%d: %s", path, i+1, warning))
		}
		if failure != nil && err == nil {
			err = fmt.Errorf("%s:%d: %w", path, i+1, failure)
		}
	}
	return warnings, err
}
