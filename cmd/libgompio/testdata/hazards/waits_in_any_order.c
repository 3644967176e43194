// A wait for one of several requests returns whichever can finish, though the others need a rank that
// is waiting to hear of that. Ranks may also wait for two files' collectives in opposite orders.
#define RANKS 2
#include "case.h"

static MPI_File other;

static int wait_for_one(int some, int count, MPI_Request requests[]) {
    int done = 1, indices[2] = {-1};
    OK(some ? MPI_Waitsome(count, requests, &done, indices, MPI_STATUSES_IGNORE) : MPI_Waitany(count, requests, indices, &st));
    eq("done", done, 1);
    return indices[0];
}

// Rank 1 joins the collective only when rank 0 has seen its second request finish.
static void second_finishes_first(int some, int kind) {
    static int large[1 << 20];
    MPI_Request r[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    if (rank == 0) OK(MPI_File_iwrite_at_all(fh, 0, &kind, 1, MPI_INT, &r[0]));
    if (kind == 0) rank ? MPI_Isend(NULL, 0, MPI_INT, 0, 1, WORLD, &r[1]) : MPI_Irecv(NULL, 0, MPI_INT, 1, 1, WORLD, &r[1]);
    if (kind == 1) OK(MPI_File_iwrite_at(fh, 8 + rank * sizeof large, large, 1 << 20, MPI_INT, &r[1]));
    if (kind == 2) OK(MPI_File_iwrite_at_all(other, 4 * rank, &kind, 1, MPI_INT, &r[1]));
    eq("first to finish", wait_for_one(some, 2, r), 1);
    MPI_Barrier(WORLD);
    if (rank == 1) OK(MPI_File_iwrite_at_all(fh, 4, &kind, 1, MPI_INT, &r[0]));
    eq("last to finish", wait_for_one(some, 2, r), 0);
}

// The array has the later collective first, which rank 1 starts only once the earlier has finished.
static void older_finishes_first(int some) {
    MPI_Request r[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    OK(MPI_File_iwrite_at_all(fh, 4 * rank, &rank, 1, MPI_INT, &r[1]));
    if (rank == 0) OK(MPI_File_iwrite_at_all(fh, 8, &rank, 1, MPI_INT, &r[0]));
    eq("first to finish", wait_for_one(some, 2, r), 1);
    MPI_Barrier(WORLD);
    if (rank == 1) OK(MPI_File_iwrite_at_all(fh, 12, &rank, 1, MPI_INT, &r[0]));
    OK(MPI_Wait(&r[0], &st));
}

void run(void) {
    char name[5000];
    MPI_Request r[2];
    snprintf(name, sizeof name, "%s.other", path);
    open_file(RW);
    OK(MPI_File_open(WORLD, name, RW | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &other));
    for (int some = 0; some < 2; some++) {
        step = some ? "Waitsome" : "Waitany";
        for (int kind = 0; kind < 3; kind++) second_finishes_first(some, kind);
        older_finishes_first(some);
    }
    step = "opposite orders";
    OK(MPI_File_iwrite_at_all(fh, 4 * rank, &rank, 1, MPI_INT, &r[rank]));
    OK(MPI_File_iwrite_at_all(other, 4 * rank, &rank, 1, MPI_INT, &r[!rank]));
    OK(MPI_Waitall(2, r, MPI_STATUSES_IGNORE));
    OK(MPI_File_close(&other));
    close_file();
}
