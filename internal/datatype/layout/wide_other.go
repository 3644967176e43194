//go:build !amd64

package layout

import "unsafe"

func moveRecords(rows, unsafe.Pointer, *copies, uint64, int64, bool) bool { return false }

func moveRunsWide(rows, unsafe.Pointer, *copies, int64, int64, bool) bool { return false }

func moveListWide(_, _ unsafe.Pointer, _ int64, _ runList, _ bool) bool { return false }

func moveLongWide(_, _ unsafe.Pointer, _ int64) bool { return false }

func prefetch(unsafe.Pointer, int64, int64) {}
