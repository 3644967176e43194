//go:build mpi

package main

// #include "library.h"
import "C"

import (
	"context"

	"github.com/gompio/gompio/mpiio"
)

// A method is the mpiio call behind one C function. One of its functions is set.
type method struct {
	blocking func(*mpiio.File, context.Context, int64, mpiio.Buffer) (mpiio.Status, error)
	start    func(*mpiio.File, context.Context, int64, mpiio.Buffer) (*mpiio.Request, error)
	begin    func(*mpiio.File, context.Context, int64, mpiio.Buffer) error
	end      func(*mpiio.File, context.Context) (mpiio.Status, error)
	// collective is set only with start.
	collective bool
}

var methods = [C.call_kinds]method{
	C.call_read:               {blocking: atPointer((*mpiio.File).Read)},
	C.call_read_all:           {blocking: atPointer((*mpiio.File).ReadAll)},
	C.call_read_shared:        {blocking: atPointer((*mpiio.File).ReadShared)},
	C.call_read_ordered:       {blocking: atPointer((*mpiio.File).ReadOrdered)},
	C.call_read_at:            {blocking: (*mpiio.File).ReadAt},
	C.call_read_at_all:        {blocking: (*mpiio.File).ReadAtAll},
	C.call_iread:              {start: atPointer((*mpiio.File).IRead)},
	C.call_iread_all:          {start: atPointer((*mpiio.File).IReadAll), collective: true},
	C.call_iread_shared:       {start: atPointer((*mpiio.File).IReadShared)},
	C.call_iread_at:           {start: (*mpiio.File).IReadAt},
	C.call_iread_at_all:       {start: (*mpiio.File).IReadAtAll, collective: true},
	C.call_read_all_begin:     {begin: beginAtPointer((*mpiio.File).ReadAllBegin)},
	C.call_read_ordered_begin: {begin: beginAtPointer((*mpiio.File).ReadOrderedBegin)},
	C.call_read_at_all_begin:  {begin: (*mpiio.File).ReadAtAllBegin},
	C.call_read_all_end:       {end: (*mpiio.File).ReadAllEnd},
	C.call_read_ordered_end:   {end: (*mpiio.File).ReadOrderedEnd},
	C.call_read_at_all_end:    {end: (*mpiio.File).ReadAtAllEnd},

	C.call_write:               {blocking: atPointer((*mpiio.File).Write)},
	C.call_write_all:           {blocking: atPointer((*mpiio.File).WriteAll)},
	C.call_write_shared:        {blocking: atPointer((*mpiio.File).WriteShared)},
	C.call_write_ordered:       {blocking: atPointer((*mpiio.File).WriteOrdered)},
	C.call_write_at:            {blocking: (*mpiio.File).WriteAt},
	C.call_write_at_all:        {blocking: (*mpiio.File).WriteAtAll},
	C.call_iwrite:              {start: atPointer((*mpiio.File).IWrite)},
	C.call_iwrite_all:          {start: atPointer((*mpiio.File).IWriteAll), collective: true},
	C.call_iwrite_shared:       {start: atPointer((*mpiio.File).IWriteShared)},
	C.call_iwrite_at:           {start: (*mpiio.File).IWriteAt},
	C.call_iwrite_at_all:       {start: (*mpiio.File).IWriteAtAll, collective: true},
	C.call_write_all_begin:     {begin: beginAtPointer((*mpiio.File).WriteAllBegin)},
	C.call_write_ordered_begin: {begin: beginAtPointer((*mpiio.File).WriteOrderedBegin)},
	C.call_write_at_all_begin:  {begin: (*mpiio.File).WriteAtAllBegin},
	C.call_write_all_end:       {end: (*mpiio.File).WriteAllEnd},
	C.call_write_ordered_end:   {end: (*mpiio.File).WriteOrderedEnd},
	C.call_write_at_all_end:    {end: (*mpiio.File).WriteAtAllEnd},
}

// atPointer gives a call that uses a file pointer the signature of one that takes an offset.
func atPointer[R any](call func(*mpiio.File, context.Context, mpiio.Buffer) (R, error)) func(*mpiio.File, context.Context, int64, mpiio.Buffer) (R, error) {
	return func(f *mpiio.File, ctx context.Context, _ int64, b mpiio.Buffer) (R, error) { return call(f, ctx, b) }
}

func beginAtPointer(call func(*mpiio.File, context.Context, mpiio.Buffer) error) func(*mpiio.File, context.Context, int64, mpiio.Buffer) error {
	return func(f *mpiio.File, ctx context.Context, _ int64, b mpiio.Buffer) error { return call(f, ctx, b) }
}
