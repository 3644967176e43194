// A nonblocking collective advances while a rank is blocked in a call that is not about files.
#define RANKS 2
#include "case.h"

enum { N = 1 << 18 };

static void meet(int kind) {
    int sum;
    if (kind == 0) OK(rank ? MPI_Send(NULL, 0, MPI_BYTE, 0, 0, WORLD) : MPI_Recv(NULL, 0, MPI_BYTE, 1, 0, WORLD, &st));
    if (kind == 1) OK(rank ? MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, WORLD, &st) : MPI_Ssend(NULL, 0, MPI_BYTE, 1, 0, WORLD));
    if (kind == 2) OK(MPI_Barrier(WORLD));
    if (kind == 3) OK(MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, WORLD));
}

// One rank waits for the request before it meets the other, which waits after.
static void finish(MPI_Request *request, int kind) {
    if (rank == 0) meet(kind);
    OK(MPI_Wait(request, &st));
    eq("count", count(MPI_INT), N);
    if (rank == 1) meet(kind);
}

void run(void) {
    static int data[N], got[N], want[2 * N];
    MPI_Request request;
    int level;
    MPI_Query_thread(&level);
    eq("thread level", level, MPI_THREAD_SINGLE);
    open_file(RW);
    view(4 * rank, MPI_INT, resized(MPI_INT, 0, 8));
    for (int kind = 0; kind < 4; kind++) {
        for (int i = 0; i < 2 * N; i++) want[i] = i + kind, data[i / 2] = i / 2 * 2 + rank + kind;
        OK(MPI_File_iwrite_at_all(fh, 0, data, N, MPI_INT, &request));
        finish(&request, kind);
        OK(MPI_File_iread_at_all(fh, 0, got, N, MPI_INT, &request));
        finish(&request, kind);
        same_ints("read", got, data, N);
    }
    close_file();
    file_ints(want, 2 * N);
}
