// No copy of the program's attributes outlives its communicator and its file. Their functions may be gone by then.
#define RANKS 2
#include "case.h"

static int copies;

static int copy(MPI_Comm comm, int key, void *state, void *from, void *to, int *flag) { return copies++, *flag = 1, MPI_SUCCESS; }
static int drop(MPI_Comm comm, int key, void *value, void *state) { return copies--, MPI_SUCCESS; }

void run(void) {
    int key;
    MPI_Comm comm;
    MPI_Comm_create_keyval(copy, drop, &key, NULL);
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_attr(comm, key, NULL), copies++;
    OK(MPI_File_open(comm, path, RW, MPI_INFO_NULL, &fh));
    OK(MPI_File_write_shared(fh, &rank, 1, MPI_INT, &st));
    close_file();
    MPI_Comm_free(&comm);
    eq("copies left", copies, 0);
}
