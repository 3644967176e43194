// Package pmi speaks version 1 of the Process Management Interface, through which a launcher
// tells processes their ranks and lets them find each other. It has both ends.
package pmi

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// The variables through which a launcher hands a process its connection.
const (
	DescriptorVariable = "PMI_FD"
	RankVariable       = "PMI_RANK"
	SizeVariable       = "PMI_SIZE"
)

const (
	maxLine      = 4096
	maxName      = 256
	maxKey       = 64
	maxValue     = 1024
	mappingKey   = "PMI_process_mapping"
	bystanderKey = "gompio-bystander-"
	// ownStorePrefix starts the store's name under gompio's launcher.
	ownStorePrefix = "gompio_"
	// MaxRanks bounds what a wrong PMI_SIZE can make a process allocate.
	MaxRanks = 1 << 24
)

// line is one request or reply: words of the form key=value.
type line map[string]string

func newReader(r io.Reader) *bufio.Reader { return bufio.NewReaderSize(r, maxLine) }

func readLine(r *bufio.Reader) (line, error) {
	text, err := r.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		return nil, fmt.Errorf("a line is longer than %d bytes", maxLine)
	}
	if err != nil {
		return nil, err
	}
	l := line{}
	for word := range strings.FieldsSeq(string(text)) {
		if key, value, ok := strings.Cut(word, "="); ok {
			l[key] = value
		}
	}
	if l["cmd"] == "" {
		return nil, fmt.Errorf("the line %q has no command", text)
	}
	return l, nil
}

// parseMapping reads a value such as (vector,(0,2,4),(2,1,3)) and returns each rank's node. A triple
// is a first node, a number of nodes and the ranks on each. The pattern repeats if ranks are left.
func parseMapping(text string, ranks int) ([]int, error) {
	bad := fmt.Errorf("%s is %q, which is no vector of triples", mappingKey, text)
	words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("(), ", r) })
	if len(words) < 4 || words[0] != "vector" || len(words)%3 != 1 {
		return nil, bad
	}
	numbers := make([]int, len(words)-1)
	for i, word := range words[1:] {
		n, err := strconv.ParseInt(word, 10, 32)
		if err != nil || n < 0 || n == 0 && i%3 != 0 {
			return nil, bad
		}
		numbers[i] = int(n)
	}
	nodes := make([]int, 0, ranks)
	for i := 0; len(nodes) < ranks; i = (i + 3) % len(numbers) {
		first, count, each := numbers[i], numbers[i+1], numbers[i+2]
		for k := range min(count*each, ranks-len(nodes)) {
			nodes = append(nodes, first+k/each)
		}
	}
	return nodes, nil
}
