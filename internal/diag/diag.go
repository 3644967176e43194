// Package diag is where gompio explains its choices and gives its warnings, through log/slog.
package diag

import (
	"context"
	"log/slog"
	"os"
	"strconv"
)

// Switch reports whether an on-or-off environment variable is on. Any value that does not
// spell false turns it on.
func Switch(name string) bool {
	value := os.Getenv(name)
	on, err := strconv.ParseBool(value)
	return on || err != nil && value != "" && value != "off" && value != "no"
}

// Verbose reports whether GOMPIO_VERBOSE asks for explanations.
func Verbose() bool { return Switch("GOMPIO_VERBOSE") }

// Explain records a choice and its reason when Verbose is on.
func Explain(message string, attrs ...slog.Attr) {
	if Verbose() {
		Log(slog.LevelInfo, message, attrs...)
	}
}

// Warn records something that the user should fix.
func Warn(message string, attrs ...slog.Attr) { Log(slog.LevelWarn, message, attrs...) }

// Log writes one record to the default logger.
func Log(level slog.Level, message string, attrs ...slog.Attr) {
	slog.LogAttrs(context.Background(), level, "gompio: "+message, attrs...)
}
