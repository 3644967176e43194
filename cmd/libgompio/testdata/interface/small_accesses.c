// The simplest accesses do not enter the engine. They follow every change of view and mode, and
// whatever is unusual about one gives the engine's result.
#define RANKS 1
#include "case.h"

static int nonblocking;

static int transfer(int writing, MPI_Offset at, void *buffer, int n, MPI_Datatype type) {
    MPI_Request r;
    if (!nonblocking) return writing ? MPI_File_write_at(fh, at, buffer, n, type, &st) : MPI_File_read_at(fh, at, buffer, n, type, &st);
    int code = writing ? MPI_File_iwrite_at(fh, at, buffer, n, type, &r) : MPI_File_iread_at(fh, at, buffer, n, type, &r);
    return code ? code : MPI_Wait(&r, &st);
}

// Each is tried three times: a view and a datatype are new to the first ones.
static void reads(MPI_Offset at, int n, MPI_Datatype type, int items, const int want[3]) {
    for (int i = 0; i < 3; i++) {
        int got[3] = {-1, -1, -1};
        OK(transfer(0, at, got, n, type));
        eq("count", count(MPI_INT), items);
        same_ints("read", got, want, 3);
    }
}

static void refuses(int writing, MPI_Offset at, void *buffer, int n, MPI_Datatype type, int error_class) {
    for (int i = 0; i < 3; i++) eq("class", cls(transfer(writing, at, buffer, n, type)), error_class);
}

static void follow_changes(void) {
    int v[2] = {0};
    seed_ints(10, 0, 1);
    open_file(MPI_MODE_RDWR);
    step = "bytes"; reads(8, 2, MPI_INT, 2, (int[]){2, 3, -1});
    step = "displacement and etype"; view(4, MPI_INT, MPI_INT); reads(3, 1, contig(3, MPI_INT), 3, (int[]){4, 5, 6});
    step = "holes in memory"; reads(0, 1, vector(2, 1, 2, MPI_INT), 2, (int[]){1, -1, 2});
    step = "memory out of order"; reads(0, 1, indexed(2, (int[]){1, 1}, (int[]){1, 0}, MPI_INT), 2, (int[]){2, 1, -1});
    step = "end of file"; reads(8, 3, MPI_INT, 1, (int[]){9, -1, -1});
    eq("position", pos(), 0);
    step = "part of an etype"; refuses(1, 0, v, 3, MPI_BYTE, MPI_ERR_IO);
    step = "negative offset"; refuses(1, -1, v, 1, MPI_INT, MPI_ERR_ARG);
    step = "negative count"; refuses(1, 0, v, -1, MPI_INT, MPI_ERR_COUNT);
    step = "offset that wraps"; refuses(1, (MPI_Offset) 1 << 62, v, 1, MPI_INT, MPI_ERR_ARG);
    step = "null buffer"; refuses(0, 0, NULL, 1, MPI_INT, MPI_ERR_BUFFER);
    step = "holes in the file"; view(0, MPI_INT, resized(MPI_INT, 0, 8)); reads(1, 2, MPI_INT, 2, (int[]){2, 4, -1});
    step = "external32";
    OK(MPI_File_set_view(fh, 0, MPI_INT, MPI_INT, "external32", MPI_INFO_NULL));
    reads(1, 1, MPI_INT, 1, (int[]){1 << 24, -1, -1});
    step = "writes"; view(8, MPI_INT, MPI_INT);
    for (int i = 0; i < 3; i++) OK(transfer(1, 2 * i, (int[]){-i}, 1, MPI_INT));
    close_file();
    file_ints((int[]){0, 1, 0, 3, -1, 5, -2, 7, 8, 9}, 10);

    step = "read only"; open_file(MPI_MODE_RDONLY); refuses(1, 0, v, 1, MPI_INT, MPI_ERR_READ_ONLY); close_file();
    step = "write only"; open_file(MPI_MODE_WRONLY); refuses(0, 0, v, 1, MPI_INT, MPI_ERR_ACCESS); close_file();
}

static void steps(int n, int got, int first, MPI_Offset position) {
    int v[4] = {-1};
    MPI_Request r = MPI_REQUEST_NULL;
    OK(nonblocking ? MPI_File_iread(fh, v, n, MPI_INT, &r) : MPI_File_read(fh, v, n, MPI_INT, &st));
    if (nonblocking) OK(MPI_Wait(&r, &st));
    eq("count", count(MPI_INT), got);
    eq("first value", v[0], first);
    if (position >= 0) eq("position", pos(), position);
}

static void share_the_pointer(void) {
    int v = -1;
    step = "file pointer";
    seed_ints(10, 0, 1);
    open_file(MPI_MODE_RDWR);
    view(4, MPI_INT, MPI_INT);
    steps(1, 1, 1, -1), steps(2, 2, 2, -1), steps(1, 1, 4, 4), steps(1, 1, 5, -1);
    OK(MPI_File_read_all(fh, &v, 1, MPI_INT, &st));
    eq("a collective goes on from there", v, 6);
    OK(MPI_File_write(fh, (int[]){70}, 1, MPI_INT, &st));
    OK(MPI_File_seek(fh, -2, MPI_SEEK_CUR));
    steps(1, 1, 6, -1), steps(1, 1, 70, -1), steps(4, 2, 8, nonblocking ? 11 : 9);
    OK(MPI_File_seek(fh, 2, MPI_SEEK_SET));
    eq("class", cls(MPI_File_seek(fh, -1, MPI_SEEK_SET)), MPI_ERR_ARG);
    steps(1, 1, 3, -1);
    view(0, MPI_INT, MPI_INT);
    steps(1, 1, 0, -1), steps(1, 1, 1, 2);
    close_file();
}

void run(void) {
    for (nonblocking = 0; nonblocking < 2; nonblocking++) follow_changes(), share_the_pointer();
}
