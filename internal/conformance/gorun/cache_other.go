//go:build !linux

package gorun

import "os"

func dropSizeAndPages(*os.File) {}
