package lustre

import "errors"

// Lustre has no client for macOS.

func (*descriptor) GetAttribute(string, []byte) (int, error) { return 0, errors.ErrUnsupported }

func (*descriptor) IoctlBuffer(uint, []byte) error { return errors.ErrUnsupported }

func (*descriptor) DropCache(int64, int64) error { return errors.ErrUnsupported }
