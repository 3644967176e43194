//go:build !linux

package disk

import "errors"

func exchange(_, _ string) error { return errors.ErrUnsupported }

func startWriteBack(int) error { return errors.ErrUnsupported }
