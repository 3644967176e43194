// An open that finds no descriptor says so, on every rank, and the next one works.
#define RANKS 2
#include <sys/resource.h>
#include <unistd.h>
#include "case.h"

void run(void) {
    char text[MPI_MAX_ERROR_STRING] = "";
    int taken[256], n = 0;
    MPI_Barrier(WORLD);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){256, 256});
    while (rank == 0 && (taken[n] = dup(1)) >= 0) n++;
    int code = MPI_File_open(WORLD, path, RW, MPI_INFO_NULL, &fh);
    while (n--) close(taken[n]);
    eq("the open fails", code != MPI_SUCCESS, 1);
    MPI_Error_string(code, text, &(int){0});
    if (!strstr(text, "too many open files")) same("message", text, strlen(text), "too many open files", 19);
    open_file(RW);
    OK(MPI_File_write_at_all(fh, rank, rank ? "b" : "a", 1, MPI_CHAR, &st));
    close_file();
    file_text("ab");
}
