package hint

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	sitePath = "/etc/romio-hints"
	// largestFile keeps a data file that was named by mistake from being read.
	largestFile = 64 << 10
)

// siteFile is read once, as ROMIO reads it, so that an open with no hints costs no system call.
var siteFile = sync.OnceValues(func() ([]pair, error) { return readFile(sitePath) })

// filePairs reads the file that ROMIO_HINTS names, or else the site's.
func filePairs() (pairs []pair, warnings []string) {
	const ignored = "the hint file is ignored: "
	if path := os.Getenv("ROMIO_HINTS"); path != "" {
		pairs, err := readFile(path)
		if err == nil {
			return pairs, nil
		}
		warnings = append(warnings, ignored+err.Error())
	}
	pairs, err := siteFile()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		warnings = append(warnings, ignored+err.Error())
	}
	return pairs, warnings
}

func readFile(path string) ([]pair, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	decoded := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, largestFile+1))
	if err != nil {
		return nil, err
	}
	if len(text) > largestFile {
		return nil, fmt.Errorf("%s is larger than %d KiB", path, largestFile>>10)
	}
	return parse(path, string(text)), nil
}

// parse reads lines of "key value" or "key = value". A # starts a comment.
func parse(path, text string) (pairs []pair) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	for i, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		if words := strings.Fields(strings.Replace(line, "=", " ", 1)); len(words) > 0 {
			key, value := strings.TrimSuffix(words[0], ":"), strings.Trim(strings.Join(words[1:], " "), `"'`)
			pairs = append(pairs, newPair(key, value, fmt.Sprintf("%s:%d: ", path, i+1)))
		}
	}
	slices.Reverse(pairs) // Of two lines with one key, the first wins.
	slices.SortStableFunc(pairs, byKey)
	return pairs
}
