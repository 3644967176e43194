// Bad arguments give an error class, not a crash. One rank's reaches all ranks of a collective.
#define RANKS 2
#include "case.h"
#ifdef MPI_ABI_VERSION
#define MPI_File_c2f MPI_File_toint
#define MPI_File_f2c MPI_File_fromint
#endif

#define FAILS(call, class) eq(#call, cls(call), class)

static void bad_handle(MPI_File bad) {
    MPI_Offset offset;
    MPI_Request request;
    char byte;
    FAILS(MPI_File_get_size(bad, &offset), MPI_ERR_FILE);
    FAILS(MPI_File_read(bad, &byte, 1, MPI_BYTE, &st), MPI_ERR_FILE);
    FAILS(MPI_File_iwrite_all(bad, &byte, 1, MPI_BYTE, &request), MPI_ERR_FILE);
    eq("request is null", request == MPI_REQUEST_NULL, 1);
    FAILS(MPI_File_read_all_end(bad, &byte, &st), MPI_ERR_FILE);
    FAILS(MPI_File_close(&bad), MPI_ERR_FILE);
}

static void local_mistakes(MPI_Datatype uncommitted) {
    int v[4] = {0};
    FAILS(MPI_File_write(fh, v, -1, MPI_INT, &st), MPI_ERR_COUNT);
    FAILS(MPI_File_write(fh, v, 1, MPI_DATATYPE_NULL, &st), MPI_ERR_TYPE);
    FAILS(MPI_File_write(fh, v, 1, uncommitted, &st), MPI_ERR_TYPE);
    FAILS(MPI_File_write(fh, NULL, 1, MPI_INT, &st), MPI_ERR_BUFFER);
    FAILS(MPI_File_write_at(fh, -1, v, 1, MPI_INT, &st), MPI_ERR_ARG);
    FAILS(MPI_File_iwrite(fh, v, 1, MPI_INT, NULL), MPI_ERR_ARG);
    FAILS(MPI_File_seek(fh, 0, 12345), MPI_ERR_ARG);
    FAILS(MPI_File_get_size(fh, NULL), MPI_ERR_ARG);
    FAILS(MPI_File_get_info(fh, NULL), MPI_ERR_ARG);
    FAILS(MPI_File_get_view(fh, NULL, NULL, NULL, NULL), MPI_ERR_ARG);
    FAILS(MPI_File_get_type_extent(fh, MPI_DATATYPE_NULL, &(MPI_Aint){0}), MPI_ERR_TYPE);
    FAILS(MPI_File_close(NULL), MPI_ERR_ARG);
    FAILS(MPI_File_delete(NULL, MPI_INFO_NULL), MPI_ERR_ARG);
    OK(MPI_File_write(fh, NULL, 0, MPI_INT, MPI_STATUS_IGNORE));
}

static void one_ranks_mistakes(MPI_Datatype uncommitted) {
    int v[4] = {0};
    MPI_File other;
    FAILS(MPI_File_write_all(fh, v, rank ? -1 : 1, MPI_INT, &st), MPI_ERR_COUNT);
    FAILS(MPI_File_write_all(fh, v, 1, rank ? uncommitted : MPI_INT, &st), MPI_ERR_TYPE);
    FAILS(MPI_File_write_ordered(fh, rank ? NULL : v, 1, MPI_INT, &st), MPI_ERR_BUFFER);
    FAILS(MPI_File_set_view(fh, 0, MPI_INT, rank ? MPI_DATATYPE_NULL : MPI_INT, "native", MPI_INFO_NULL), MPI_ERR_TYPE);
    FAILS(MPI_File_set_view(fh, -rank, MPI_INT, MPI_INT, "native", MPI_INFO_NULL), MPI_ERR_ARG);
    FAILS(MPI_File_set_view(fh, 0, MPI_INT, MPI_INT, rank ? NULL : "native", MPI_INFO_NULL), MPI_ERR_UNSUPPORTED_DATAREP);
    FAILS(MPI_File_seek_shared(fh, 0, rank ? 12345 : MPI_SEEK_SET), MPI_ERR_ARG);
    FAILS(MPI_File_set_size(fh, rank), MPI_ERR_NOT_SAME);
    FAILS(rank ? MPI_File_read_all(fh, v, 1, MPI_INT, &st) : MPI_File_write_all(fh, v, 1, MPI_INT, &st), MPI_ERR_NOT_SAME);
    FAILS(MPI_File_open(WORLD, rank ? NULL : path, RW, MPI_INFO_NULL, &other), MPI_ERR_ARG);
    FAILS(MPI_File_open(WORLD, path, RW | rank << 20, MPI_INFO_NULL, &other), MPI_ERR_AMODE);
    eq("handle after a failed open", other == MPI_FILE_NULL, 1);

    // The start fails where the mistake is, and the others hear of it when they wait.
    MPI_Request request;
    int code = MPI_File_iwrite_all(fh, v, 1, rank ? uncommitted : MPI_INT, &request);
    FAILS(code ? code : MPI_Wait(&request, &st), MPI_ERR_TYPE);
}

static void message_names_the_file(void) {
    char text[MPI_MAX_ERROR_STRING];
    MPI_File other;
    for (int i = 0; i < 5000; i++) { // more errors than a host has codes
        int code = MPI_File_open(MPI_COMM_SELF, "no-such-%s-file", MPI_MODE_RDONLY, MPI_INFO_NULL, &other);
        MPI_Error_string(code, text, &(int){0});
        eq("class", cls(code), MPI_ERR_NO_SUCH_FILE);
        eq("message names the file", strstr(text, "no-such-%s-file") != NULL, 1);
    }
}

static void long_message_keeps_its_cause(void) {
    char name[1000] = "", text[MPI_MAX_ERROR_STRING];
    for (int i = 0; i < 90; i++) strcat(name, "no-folder/");
    MPI_Error_string(MPI_File_delete(strcat(name, "leaf"), MPI_INFO_NULL), text, &(int){0});
    eq("message has the call, the name's end and the cause",
       strstr(text, "delete") && strstr(text, "leaf") && strstr(text, "no such file"), 1);
}

void run(void) {
    MPI_Datatype uncommitted;
    MPI_Type_vector(2, 1, 2, MPI_INT, &uncommitted);
    FAILS(MPI_File_open(MPI_COMM_NULL, path, RW, MPI_INFO_NULL, &fh), MPI_ERR_COMM);
    open_file(RW);
    MPI_File closed = fh;
    close_file();
    open_file(RW);
    step = "null"; bad_handle(MPI_FILE_NULL);
    step = "zero"; bad_handle(NULL);
    step = "closed"; bad_handle(closed);
    step = "local"; local_mistakes(uncommitted);
    step = "one rank"; one_ranks_mistakes(uncommitted);
    step = "message"; message_names_the_file(), long_message_keeps_its_cause();
    step = "still usable";
    eq("Fortran handle", MPI_File_f2c(MPI_File_c2f(fh)) == fh, 1);
    eq("Fortran null handle", MPI_File_f2c(MPI_File_c2f(MPI_FILE_NULL)) == MPI_FILE_NULL, 1);
    MPI_Type_commit(&uncommitted);
    OK(MPI_File_write_at_all(fh, 8 * rank, (int[]){2 * rank, -1, 2 * rank + 1}, 1, uncommitted, &st));
    close_file();
    file_ints((int[]){0, 1, 2, 3}, 4);
}
