// A user's representation keeps each int as a negated 64-bit integer. Its functions run on the
// application's thread, with the application's datatype, even for nonblocking calls.
#define RANKS 2
#include <stdint.h>

#include "case.h"

static int token;

// stride_of knows this test's two memory types: an int, or one with a hole after it.
static int stride_of(MPI_Datatype type, void *state) {
    int on_main;
    MPI_Aint bound, extent;
    MPI_Is_thread_main(&on_main);
    eq("on the main thread", on_main, 1);
    eq("state", state == &token, 1);
    MPI_Type_get_extent(type, &bound, &extent);
    return extent / sizeof(int);
}

static int from_file(void *memory, MPI_Datatype type, int n, void *file, MPI_Offset first, void *state) {
    int stride = stride_of(type, state);
    for (int i = 0; i < n; i++) ((int *) memory)[(first + i) * stride] = -((int64_t *) file)[i];
    return MPI_SUCCESS;
}

static int to_file(void *memory, MPI_Datatype type, int n, void *file, MPI_Offset first, void *state) {
    int stride = stride_of(type, state);
    for (int i = 0; i < n; i++) {
        int value = ((int *) memory)[(first + i) * stride];
        if (value == 666) return MPI_ERR_OTHER;
        ((int64_t *) file)[i] = -value;
    }
    return MPI_SUCCESS;
}

static int extent_in_file(MPI_Datatype type, MPI_Aint *extent, void *state) {
    stride_of(type, state);
    *extent = type == MPI_INT ? 8 : 1;
    return MPI_SUCCESS;
}

void run(void) {
    OK(MPI_Register_datarep("Negated", from_file, to_file, extent_in_file, &token));
    eq("twice", cls(MPI_Register_datarep("Negated", from_file, to_file, extent_in_file, &token)), MPI_ERR_DUP_DATAREP);
    open_file(RW);
    OK(MPI_File_set_view(fh, 32 * rank, MPI_INT, MPI_INT, "negated", MPI_INFO_NULL));
    eq("byte offset", byte_of(1), 32 * rank + 8);

    int v[] = {4 * rank + 1, 0, 4 * rank + 2, 0, 4 * rank + 3, 4 * rank + 4}, back[4] = {0};
    MPI_Datatype spaced = resized(MPI_INT, 0, 8);
    MPI_Request request;
    OK(MPI_File_iwrite_all(fh, v, 2, spaced, &request));
    MPI_Type_free(&spaced);
    OK(MPI_Wait(&request, &st));
    OK(MPI_File_write_all(fh, v + 4, 2, MPI_INT, &st));
    eq("count", count(MPI_INT), 2);
    OK(MPI_File_read_at_all_begin(fh, 0, back, 4, MPI_INT));
    OK(MPI_File_read_at_all_end(fh, back, &st));
    same_ints("read", back, (int[]){v[0], v[2], v[4], v[5]}, 4);
    eq("failing function", cls(MPI_File_write(fh, &(int){666}, 1, MPI_INT, &st)), MPI_ERR_CONVERSION);
    close_file();
    file_is((int64_t[]){-1, -2, -3, -4, -5, -6, -7, -8}, 64, 0);
}
