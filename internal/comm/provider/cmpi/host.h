// The parts of the MPI provider that must be C: macros that cgo cannot read, and callbacks.
#ifndef GOMPIO_HOST_H
#define GOMPIO_HOST_H

#include <mpi.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>

#pragma GCC visibility push(hidden)

// libgompio replaces these, which in a Go program do nothing.
void cmpi_before_go(void);         // prepares the signals of a thread on which the host calls back
int cmpi_true_level(int reported); // the thread level at which the host runs
bool cmpi_in_session(void);        // the host outlasts MPI_Finalize

// progress.c
extern int32_t cmpi_queued, cmpi_busy;
extern bool cmpi_armed;
bool cmpi_find_hook(void);
void cmpi_arm_hook(void);
int cmpi_watch_finalize(void);
void cmpi_watch_last(void);
void cmpi_poke(MPI_Comm comm);

// exit.c
void cmpi_run_exit_handlers(void);

// messages.c
MPI_Comm cmpi_world(void);
MPI_Comm cmpi_from_fortran(int handle);
bool cmpi_is_null(MPI_Comm comm);
int cmpi_duplicate(MPI_Comm comm, MPI_Comm *copy);
int cmpi_adopt(MPI_Comm comm, MPI_Comm *copy);
int cmpi_create(MPI_Comm comm, int tag, MPI_Comm *copy);
int cmpi_largest_tag(MPI_Comm comm);
int cmpi_split_by_node(MPI_Comm comm, MPI_Comm *node);
int cmpi_node_leader(MPI_Comm comm, int *leader);
int cmpi_send(char *data, int64_t size, int to, int tag, MPI_Comm comm, MPI_Request *request);
int cmpi_receive(char *data, int64_t size, int from, int tag, MPI_Comm comm, MPI_Request *request);
int cmpi_allgather(char *all, int64_t size, MPI_Comm comm, MPI_Request *request);
int cmpi_allreduce(int64_t *words, int count, bool sum, MPI_Comm comm, MPI_Request *request);

typedef struct {
    int finished;     // requests that have completed, counted from the first
    int code;         // the first error
    bool measure;     // the first request is a receive: fill in the next two fields
    int64_t received;
    bool cancelled;
} cmpi_outcome;

void cmpi_test(MPI_Request *requests, int count, cmpi_outcome *outcome);

// windows.c
typedef struct {
    MPI_Win window;
    MPI_Comm node; // that of a shared window, for the caller to free
    char *base;
    int code;
    bool leader; // the first rank of its node
} cmpi_window;

enum { cmpi_drop_pages = MADV_REMOVE };

cmpi_window cmpi_share(MPI_Comm comm, int64_t size);
cmpi_window cmpi_new_counter(MPI_Comm comm);
int cmpi_add(MPI_Win window, int64_t *delta, int64_t *old, MPI_Request *request);

#pragma GCC visibility pop
#endif
