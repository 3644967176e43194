// Requests work in every wait and test call, beside messages, and advance inside other MPI calls.
#define RANKS 3
#include "case.h"

enum { N = 40000 };
static int data[N], want[N * RANKS];

static void start_write(int round, MPI_Request *request) {
    for (int i = 0; i < N; i++) data[i] = round + i * RANKS + rank;
    MPI_Datatype all = contig(N, MPI_INT);
    OK(MPI_File_iwrite_at_all(fh, 0, data, 1, all, request));
    MPI_Type_free(&all);
}

// Ranks 0 and 2 block in MPI_Recv for a message that rank 1 sends only once the write is over.
static void write_while_receiving(void) {
    MPI_Request request;
    start_write(0, &request);
    if (rank != 1) MPI_Recv(NULL, 0, MPI_BYTE, 1, 0, WORLD, MPI_STATUS_IGNORE);
    OK(MPI_Wait(&request, &st));
    eq("count", count(MPI_INT), N);
    for (int to = 0; rank == 1 && to < RANKS; to += 2) MPI_Send(NULL, 0, MPI_BYTE, to, 0, WORLD);
}

// Rank 1 comes to the collective only after a long message, which rank 0 must push from inside it.
static void send_while_writing(void) {
    enum { BLOCKS = 1 << 19 };
    static int message[2 * BLOCKS];
    MPI_Datatype holey = vector(BLOCKS, 1, 2, MPI_INT);
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0) MPI_Isend(message, 1, holey, 1, 0, WORLD, &request);
    if (rank == 1) MPI_Recv(message, 1, holey, 0, 0, WORLD, MPI_STATUS_IGNORE);
    OK(MPI_File_write_at_all(fh, 0, data, N, MPI_INT, &st));
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// complete finishes three requests by one of the ways that MPI offers.
static void complete(int way, MPI_Request *r, MPI_Status *s) {
    int flag = 0, index, done, indices[3];
    MPI_Status some[3];
    for (int left = 3; left > 0; left -= done) {
        done = 0;
        switch (way) {
        case 0: OK(MPI_Waitall(3, r, s)); return;
        case 1: OK(MPI_Testall(3, r, &flag, s)); if (flag) return; break;
        case 2: OK(MPI_Waitany(3, r, indices, some)); done = 1; break;
        case 3: OK(MPI_Testany(3, r, indices, &done, some)); break;
        case 4: OK(MPI_Waitsome(3, r, &done, indices, some)); break;
        case 5: OK(MPI_Testsome(3, r, &done, indices, some)); break;
        case 6: indices[0] = left - 1; OK(MPI_Test(&r[left - 1], &done, some)); break;
        case 7:
            index = indices[0] = left - 1;
            OK(MPI_Request_get_status(r[index], &done, some));
            if (done) OK(MPI_Wait(&r[index], MPI_STATUS_IGNORE));
        }
        for (int i = 0; i < done; i++) s[indices[i]] = some[i];
    }
}

static void mix_with_messages(int way) {
    MPI_Request r[3];
    MPI_Status s[3];
    int from = -1, cancelled = 1;
    MPI_Irecv(&from, 1, MPI_INT, (rank + RANKS - 1) % RANKS, MPI_ANY_TAG, WORLD, &r[0]);
    start_write(way, &r[1]);
    MPI_Isend(&rank, 1, MPI_INT, (rank + 1) % RANKS, 5, WORLD, &r[2]);
    complete(way, r, s);
    eq("message", from, (rank + RANKS - 1) % RANKS);
    eq("tag", s[0].MPI_TAG, 5);
    MPI_Test_cancelled(&s[1], &cancelled);
    eq("cancelled", cancelled, 0);
    st = s[1];
    eq("count", count(MPI_INT), N);
    for (int i = 0; i < 3; i++) eq("request is null", r[i] == MPI_REQUEST_NULL, 1);
    MPI_Barrier(WORLD);
}

void run(void) {
    open_with(RW, hint(MPI_INFO_NULL, "romio_cb_write", "enable"));
    view(4 * rank, MPI_INT, resized(MPI_INT, 0, 4 * RANKS));
    step = "Recv"; write_while_receiving();
    step = "Isend"; send_while_writing();
    step = "mixed";
    for (int way = 0; way < 8; way++) mix_with_messages(way);
    step = "cancelled request";
    MPI_Request request;
    int cancelled = 1;
    start_write(50, &request);
    OK(MPI_Cancel(&request));
    OK(MPI_Wait(&request, &st));
    MPI_Test_cancelled(&st, &cancelled);
    eq("cancelled", cancelled, 0);
    eq("count", count(MPI_INT), N);
    step = "freed request";
    start_write(100, &request);
    OK(MPI_Request_free(&request));
    close_file();
    for (int i = 0; i < N * RANKS; i++) want[i] = 100 + i;
    file_ints(want, N * RANKS);
}
