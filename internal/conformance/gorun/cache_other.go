//go:build !linux

package gorun

import "os"

func dropPages(*os.File) {}
