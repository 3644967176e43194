//go:build !linux

package checkpoint

func useHugePages([]byte) {}
