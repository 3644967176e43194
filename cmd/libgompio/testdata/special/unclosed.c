// A transfer whose request was freed is over when MPI_Finalize returns, though its file is still open.
#define RANKS 3
#include <unistd.h>

#include "case.h"

enum { N = 1 << 21 };
static int data[N], back[N * RANKS];
static char kept[5000];

static void check_after_finalize(void) {
    strcpy(path, kept);
    slurp(back, sizeof back);
    for (int i = 0; i < N; i++) eq("value", back[i * RANKS + rank], data[i]);
    if (bad) _exit(1);
}

void run(void) {
    MPI_Request request;
    for (int i = 0; i < N; i++) data[i] = i + rank + 1;
    snprintf(kept, sizeof kept, "%s.kept", path);
    OK(MPI_File_open(WORLD, kept, RW, MPI_INFO_NULL, &fh));
    view(4 * rank, MPI_INT, resized(MPI_INT, 0, 4 * RANKS));
    OK(MPI_File_iwrite_all(fh, data, N, MPI_INT, &request));
    OK(MPI_Request_free(&request));
    atexit(check_after_finalize);
}
