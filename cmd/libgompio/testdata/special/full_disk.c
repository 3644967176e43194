// The folder is a file system of 1 MiB. Every rank hears MPI_ERR_NO_SPACE, through the file's
// handler and not the communicator's, and the file stays usable.
#define RANKS 3
#include "case.h"

enum { N = 1 << 19 };
static int data[N];

static void full(int code) {
    char text[MPI_MAX_ERROR_STRING];
    MPI_Error_string(code, text, &(int){0});
    eq("class", cls(code), MPI_ERR_NO_SPACE);
    eq("message has the file and the cause", strstr(text, "case.dat") && strstr(text, "no space left"), 1);
}

void run(void) {
    MPI_Request r[2];
    MPI_Status s[2];
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
    open_file(RW);
    view(4 * rank, MPI_INT, resized(MPI_INT, 0, 4 * RANKS));

    step = "collective"; full(MPI_File_write_at_all(fh, 0, data, N, MPI_INT, &st));
    step = "one rank's data"; full(MPI_File_write_at_all(fh, 0, data, rank == 1 ? N : 0, MPI_INT, &st));
    step = "independent"; full(MPI_File_write_at(fh, 0, data, N, MPI_INT, &st));
    step = "split";
    OK(MPI_File_write_at_all_begin(fh, 0, data, N, MPI_INT));
    full(MPI_File_write_at_all_end(fh, data, &st));
    step = "Wait";
    OK(MPI_File_iwrite_at_all(fh, 0, data, N, MPI_INT, &r[0]));
    full(MPI_Wait(&r[0], MPI_STATUS_IGNORE));
    step = "Waitall";
    MPI_Ibarrier(WORLD, &r[0]);
    OK(MPI_File_iwrite_at(fh, 0, data, N, MPI_INT, &r[1]));
    memset(s, 0x11, sizeof s);
    eq("class", cls(MPI_Waitall(2, r, s)), MPI_ERR_IN_STATUS);
    eq("the barrier's status", s[0].MPI_ERROR, MPI_SUCCESS);
    full(s[1].MPI_ERROR);

    step = "a freed request's error comes from close";
    OK(MPI_File_iwrite_at(fh, 0, data, rank == 2 ? N : 0, MPI_INT, &r[0]));
    OK(MPI_Request_free(&r[0]));
    full(MPI_File_close(&fh));
    open_file(RW);
    view(4 * rank, MPI_INT, resized(MPI_INT, 0, 4 * RANKS));
    full(MPI_File_write_at_all(fh, 0, data, N, MPI_INT, &st));

    step = "afterwards";
    OK(MPI_File_set_size(fh, 0));
    OK(MPI_File_write_at_all(fh, 0, &rank, 1, MPI_INT, &st));
    close_file();
    file_ints((int[]){0, 1, 2}, 3);
}
