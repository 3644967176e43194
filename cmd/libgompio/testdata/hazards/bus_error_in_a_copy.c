// A SIGBUS in gompio's copy into a mapped file is an error of the call, whatever handler the program has.
// Here it comes from the buffer, which lies past the end of a file of its own.
#define RANKS 1
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "case.h"

static void give_up(int number) { _exit(number); }

void run(void) {
    enum { N = 1 << 18 };
    int *gone = mmap(NULL, N * sizeof(int), PROT_READ, MAP_SHARED, fileno(tmpfile()), 0);
    seed_ints(2 * N, 0, 1);
    open_file(RW);
    view(0, MPI_INT, resized(MPI_INT, 0, 8));
    signal(SIGBUS, give_up);
    eq("the write fails", MPI_File_write_at(fh, 0, gone, N, MPI_INT, &st) != MPI_SUCCESS, 1);
    MPI_File_close(&fh);
}
