package scenario

import "fmt"

// Words splits one line of a scenario into the words that a rank sees.
func Words(line string, rank int) ([]string, error) {
	if len(line) > MaxLineBytes {
		return nil, fmt.Errorf("the line is longer than %d bytes", MaxLineBytes)
	}
	line, err := uncomment(tidy.Replace(line))
	if err != nil {
		return nil, err
	}
	line, err = choose(line, rank, 0)
	return words(line), err
}
