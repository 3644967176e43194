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

// finish completes one request by one of the ways that MPI offers, and returns its error.
static int finish(int way, MPI_Request *r, MPI_Status *s) {
    int code = MPI_SUCCESS, index;
    for (int done = 0; !done && !code;) {
        switch (way) {
        case 0: return MPI_Wait(r, s);
        case 1: return MPI_Waitany(1, r, &index, s);
        case 2: code = MPI_Test(r, &done, s); break;
        case 3: code = MPI_Testany(1, r, &index, &done, s); break;
        case 4: code = MPI_Request_get_status(*r, &done, s); break;
        case 5: return MPI_Waitall(1, r, s);
        case 6: return MPI_Waitsome(1, r, &done, &index, s);
        case 7: code = MPI_Testall(1, r, &done, s); break;
        case 8: code = MPI_Testsome(1, r, &done, &index, s); break;
#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
        case 9: code = MPI_Request_get_status_all(1, r, &done, s); break;
        case 10: code = MPI_Request_get_status_some(1, r, &done, &index, s); break;
        case 11: code = MPI_Request_get_status_any(1, r, &index, &done, s); break;
#endif
        }
    }
    if (way == 4 || way >= 9) MPI_Request_free(r);
    return code;
}

static void every_way_reports(void) {
    MPI_Request r;
    open_file(RW);
    for (int way = 0; way < (MPI_VERSION * 10 + MPI_SUBVERSION >= 41 ? 12 : 9); way++) {
        int many = way >= 5 && way < 11;
        OK(MPI_File_iwrite_at(fh, 0, data, N, MPI_INT, &r));
        int code = finish(way, &r, &st);
        if (many) eq("class", cls(code), MPI_ERR_IN_STATUS);
        full(many ? st.MPI_ERROR : code);
        OK(MPI_File_iwrite_at(fh, 4 * N, data, 1, MPI_INT, &r)); // this one fails as it starts
        code = finish(way, &r, many ? MPI_STATUSES_IGNORE : MPI_STATUS_IGNORE);
        eq("class with no status", cls(code), many ? MPI_ERR_IN_STATUS : MPI_ERR_NO_SPACE);
    }
    close_file();
}

static void close_reports_the_rest(void) {
    MPI_Request r[2];
    int done;
    step = "freed";
    open_file(RW);
    OK(MPI_File_iwrite_at(fh, 0, data, rank == 2 ? N : 0, MPI_INT, &r[0]));
    OK(MPI_Request_free(&r[0]));
    full(MPI_File_close(&fh));

    step = "never waited for";
    open_file(RW);
    OK(MPI_File_iwrite_at(fh, 0, data, rank == 2 ? N : 0, MPI_INT, &r[0]));
    full(MPI_File_close(&fh));
    OK(MPI_Request_free(&r[0]));

    step = "freed after a Testall that found another request incomplete";
    open_file(RW);
    OK(MPI_File_iwrite_at(fh, 0, data, N, MPI_INT, &r[0]));
    MPI_Irecv(NULL, 0, MPI_INT, rank, 0, WORLD, &r[1]);
    for (double start = MPI_Wtime(); MPI_Wtime() - start < 0.1;) OK(MPI_Testall(2, r, &done, (MPI_Status[2]){0}));
    OK(MPI_Request_free(&r[0]));
    MPI_Send(NULL, 0, MPI_INT, rank, 0, WORLD);
    OK(MPI_Wait(&r[1], &st));
    full(MPI_File_close(&fh));
}

static void give_up(MPI_File *file, int *code, ...) {
    full(*code);
    OK(MPI_File_close(file));
}

static void handler_closes_the_file(void) {
    MPI_Errhandler handler;
    MPI_Request r;
    MPI_File_create_errhandler(give_up, &handler);
    open_file(RW);
    OK(MPI_File_set_errhandler(fh, handler));
    OK(MPI_File_iwrite_at(fh, 0, data, N, MPI_INT, &r));
    OK(MPI_Request_free(&r));
    full(MPI_File_close(&fh));
    open_file(RW);
    OK(MPI_File_set_errhandler(fh, handler));
    OK(MPI_File_iwrite_at(fh, 0, data, N, MPI_INT, &r));
    full(MPI_Wait(&r, &st));
    MPI_Errhandler_free(&handler);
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

    step = "afterwards";
    OK(MPI_File_set_size(fh, 0));
    OK(MPI_File_write_at_all(fh, 0, &rank, 1, MPI_INT, &st));
    close_file();
    file_ints((int[]){0, 1, 2}, 3);

    step = "every way"; every_way_reports();
    close_reports_the_rest();
    step = "handler"; handler_closes_the_file();

    // The test looks for the warning of MPI_Finalize.
    open_file(RW);
    OK(MPI_File_iwrite_at(fh, 0, data, N, MPI_INT, &r[0]));
    OK(MPI_Request_free(&r[0]));
}
