// What the files share that let the Go runtime live in somebody else's process.
#ifndef GOMPIO_GUEST_H
#define GOMPIO_GUEST_H

#include <signal.h>

#include "../../internal/comm/provider/cmpi/host.h"
#include "library.h"

#pragma GCC visibility push(hidden)

// link.c
typedef void constructor(int argc, char **argv, char **environment);
size_t take_later_constructors(constructor *running, constructor ***taken);
bool bind_host(void);
void require_host(void);
bool takes_file_calls(void);
bool in_this_library(uintptr_t address);

// absent.c
PUBLIC void *gompio_stand_in(const char *name);

// codes.c
bool recall_message(int code, char message[MPI_MAX_ERROR_STRING]);

// errors.c
void forget_default_handler(void);

// guest.c
void start_early(void);

// handles.c
int file_number(MPI_File handle);

// info.c
void print_hints_if_asked(MPI_Comm comm, MPI_File fh);

// signals.c
extern THREAD_LOCAL bool starting_go;
extern bool sharing_signals;
void share_signals(void);
void keep_mask(const sigset_t *mask);

// threads.c
extern THREAD_LOCAL bool go_thread;
void widen_signal_stack(void);

#pragma GCC visibility pop
#endif
