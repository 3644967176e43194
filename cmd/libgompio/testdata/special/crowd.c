// When the host has no communicator left, files still open on ranks that have opened one before. On
// other ranks an open fails, says why, and works again once there is one.
#define RANKS 2
#include "case.h"

void run(void) {
    enum { MOST = 1 << 16 };
    static MPI_Comm comms[MOST];
    char text[MPI_MAX_ERROR_STRING];
    MPI_File second;
    int n = 0;
    open_file(RW);
    while (n < MOST && MPI_Comm_dup(WORLD, &comms[n]) == MPI_SUCCESS) n++;
    OK(MPI_File_open(comms[0], path, RW, MPI_INFO_NULL, &second));
    OK(MPI_File_write_at_all(second, 4 * rank, &rank, 1, MPI_INT, &st));
    OK(MPI_File_close(&second));

    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
    int code = MPI_File_open(MPI_COMM_SELF, path, RW, MPI_INFO_NULL, &second);
    MPI_Error_string(code, text, &(int){0});
    eq("class", cls(code), MPI_ERR_OTHER);
    eq("the message names the cause", strstr(text, "cannot make another communicator") != NULL, 1);

    while (n > 0) MPI_Comm_free(&comms[--n]);
    OK(MPI_File_open(MPI_COMM_SELF, path, RW, MPI_INFO_NULL, &second));
    OK(MPI_File_write_at(second, 8 + 4 * rank, (int[]){2 + rank}, 1, MPI_INT, &st));
    OK(MPI_File_close(&second));
    close_file();
    file_ints((int[]){0, 1, 2, 3}, 4);
}
