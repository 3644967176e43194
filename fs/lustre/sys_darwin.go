package lustre

import "errors"

// Lustre has no client for macOS.

func (*descriptor) IoctlBuffer(uint, []byte) error { return errors.ErrUnsupported }

func (*descriptor) DropCache(int64, int64) error { return errors.ErrUnsupported }
