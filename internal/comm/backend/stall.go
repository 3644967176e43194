package backend

import (
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/gompio/gompio/internal/diag"
)

const (
	stallVariable    = "GOMPIO_STALL_WARNING"
	defaultStallTime = time.Minute
	namedAtMost      = 32
)

// StallTime returns how long ranks wait for another before a warning names it, or 0 for no warning.
func StallTime() (time.Duration, error) {
	text := strings.TrimSpace(os.Getenv(stallVariable))
	if text == "" {
		return defaultStallTime, nil
	}
	wait, err := time.ParseDuration(strings.ToLower(text))
	if err != nil || wait < 0 {
		return 0, fmt.Errorf("%s=%q is not a duration such as 30s or 5m, or 0 for no warning", stallVariable, text)
	}
	return wait, nil
}

// WarnAbsent names the ranks that something is waiting for.
func WarnAbsent(waiter string, waited time.Duration, absent []int) {
	diag.Warn(waiter+" is waiting for ranks that have not arrived", slog.Duration("waited", waited),
		slog.Any("absent", absent[:min(len(absent), namedAtMost)]), slog.Int("absent_count", len(absent)))
}
