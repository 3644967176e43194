// As many files as ROMIO can hold open, each with a communicator of its own, have a shared pointer each.
// None of them reaches a window of the program's.
#define RANKS 2
#include <sys/resource.h>

#include "case.h"

void run(void) {
    enum { FILES = 1000 };
    static MPI_Comm comms[FILES];
    static MPI_File files[FILES];
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    for (int i = 0; i < FILES && !bad; i++) {
        OK(MPI_Comm_dup(WORLD, &comms[i]));
        OK(MPI_File_open(comms[i], path, RW, MPI_INFO_NULL, &files[i]));
    }
    if (bad) MPI_Abort(WORLD, 1);
    long *own;
    MPI_Win window;
    OK(MPI_Win_allocate(sizeof *own, 1, MPI_INFO_NULL, comms[0], &own, &window));
    *own = 0;
    MPI_Barrier(WORLD);
    for (int i = 0; rank == 1 && i < FILES; i += 37) OK(MPI_File_write_shared(files[i], path, 1 + i % 5, MPI_BYTE, &st));
    MPI_Barrier(WORLD);
    for (int i = 0; i < FILES; i += 37) fh = files[i], eq("shared pointer", spos(), 1 + i % 5);
    eq("the program's window", *own, 0);
    MPI_Win_free(&window);
    for (int i = 0; i < FILES; i++) OK(MPI_File_close(&files[i])), MPI_Comm_free(&comms[i]);
}
