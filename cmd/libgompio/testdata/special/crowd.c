// An open fails when the host has no communicator left, and works again once it has.
#define RANKS 1
#include "case.h"

void run(void) {
    enum { MOST = 1 << 16 };
    static MPI_Comm comms[MOST];
    MPI_File second;
    int n = 0;
    open_file(RW);
    while (n < MOST && MPI_Comm_dup(WORLD, &comms[n]) == MPI_SUCCESS) n++;
    eq("the open failed", MPI_File_open(WORLD, path, RW, MPI_INFO_NULL, &second) != MPI_SUCCESS, 1);
    while (n > 0) MPI_Comm_free(&comms[--n]);
    OK(MPI_File_open(WORLD, path, RW, MPI_INFO_NULL, &second));
    OK(MPI_File_write_all(fh, (int[]){1}, 1, MPI_INT, &st));
    OK(MPI_File_write_at_all(second, 4, (int[]){2}, 1, MPI_INT, &st));
    OK(MPI_File_close(&second));
    close_file();
    file_ints((int[]){1, 2}, 2);
}
