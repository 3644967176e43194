// Buffers on a GPU give the same file and the same memory as buffers on the host. DEVICE_RUNTIME names
// the runtime, which is loaded only once a file is in use, and DEVICE_KIND its kind of memory.
#define RANKS 2
#include <dlfcn.h>

#include "case.h"

enum { SPAN = 48 << 20, POOL = 128 << 20 };
static char *device, *backdoor, *host;
static void *runtime;

static long *variable(const char *name) { return dlsym(runtime, name); }

static void transfer(int way, int writing, char *buffer, int n, MPI_Datatype type) {
    MPI_Request r = MPI_REQUEST_NULL;
    if (way == 0) OK(writing ? MPI_File_write_at(fh, 0, buffer, n, type, &st) : MPI_File_read_at(fh, 0, buffer, n, type, &st));
    if (way == 1) OK(writing ? MPI_File_write_at_all(fh, 0, buffer, n, type, &st) : MPI_File_read_at_all(fh, 0, buffer, n, type, &st));
    if (way == 2) OK(writing ? MPI_File_iwrite_at(fh, 0, buffer, n, type, &r) : MPI_File_iread_at(fh, 0, buffer, n, type, &r));
    if (way == 3) OK(writing ? MPI_File_iwrite_at_all(fh, 0, buffer, n, type, &r) : MPI_File_iread_at_all(fh, 0, buffer, n, type, &r));
    if (way >= 2) OK(MPI_Wait(&r, &st));
    eq("count", count(type), n);
}

// Each side reads what the other wrote. Bytes outside the type keep their values.
static void round_trip(int way, long at, long span, int n, MPI_Datatype type) {
    static int salt;
    char *want = malloc(span), *from = malloc(span), *packed = malloc(span);
    for (int turn = 0; turn < 2; turn++) {
        int writer = turn ^ (way == 3 && rank); // only one rank of this collective has a device
        salt++;
        for (long i = 0; i < span; i++) from[i] = (i * 2654435761u >> 13) + salt + rank;
        memset(want, 7, span);
        MPI_Pack(from, n, type, packed, span, &(int){0}, WORLD);
        MPI_Unpack(packed, span, &(int){0}, want, n, type, WORLD);
        char *source = writer ? host : backdoor + at, *target = writer ? backdoor + at : host;
        memcpy(source, from, span), memset(target, 7, span);
        transfer(way, 1, writer ? host : device + at, n, type);
        transfer(way, 0, writer ? device + at : host, n, type);
        same(writer ? "device" : "host", target, span, want, span);
    }
    free(want), free(from), free(packed);
}

static void small_buffers(void) {
    MPI_Datatype ragged = indexed(5, (int[]){2, 2, 2, 1, 3}, (int[]){40, 30, 20, 3, 7}, MPI_INT);
    MPI_Datatype record;
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8}, (MPI_Datatype[]){MPI_INT, MPI_DOUBLE}, &record);
    record = done(record);
    for (int way = 0; way < 4; way++) {
        round_trip(way, 0, 4096, 100, MPI_INT);
        round_trip(way, POOL, 4096, 3, ragged);
        round_trip(way, 64, 4096, 100, record);
    }
}

// The shared pointer and split calls, in atomic mode, up to a read that the end of the file cuts short.
static void other_calls(void) {
    OK(MPI_File_set_size(fh, 0));
    OK(MPI_File_set_atomicity(fh, 1));
    view(0, MPI_CHAR, MPI_CHAR);
    memcpy(backdoor, rank ? "cdgh" : "abef", 4);
    OK(MPI_File_write_ordered(fh, device, 2, MPI_CHAR, &st));
    OK(MPI_File_write_ordered_begin(fh, device + 2, 2, MPI_CHAR));
    OK(MPI_File_write_ordered_end(fh, device + 2, &st));
    if (rank) OK(MPI_File_write_shared(fh, device, 1, MPI_CHAR, &st));
    MPI_Barrier(WORLD);
    memset(backdoor, '.', 12);
    OK(MPI_File_read_at_all_begin(fh, 0, device, 12, MPI_CHAR));
    OK(MPI_File_read_at_all_end(fh, device, &st));
    eq("count", count(MPI_CHAR), 9);
    same("device", backdoor, 12, "abcdefghc...", 12);
    OK(MPI_File_set_atomicity(fh, 0));
}

static int reports_kind(void) {
    MPI_Info info;
    char kinds[200] = "";
    OK(MPI_File_get_info(fh, &info));
    MPI_Info_get(info, "mpi_memory_alloc_kinds", sizeof kinds - 1, kinds, &(int){0});
    MPI_Info_free(&info);
    return strstr(kinds, getenv("DEVICE_KIND")) != NULL;
}

void run(void) {
    host = calloc(1, SPAN);
    open_file(RW);
    transfer(1, 1, host, 1, MPI_INT);
    runtime = dlopen(getenv("DEVICE_RUNTIME"), RTLD_NOW | RTLD_LOCAL);
    device = ((char *(*) (char **)) dlsym(runtime, "device_memory"))(&backdoor);
    eq("the kind is reported", reports_kind(), 1);

    step = "other calls"; other_calls();
    step = "dense view"; view(rank * (long) SPAN, MPI_BYTE, MPI_BYTE); small_buffers();
    step = "large"; round_trip(0, 0, SPAN, SPAN / 4, MPI_INT);
    eq("a copy is a part of the buffer", *variable("largest_copy") <= SPAN / 2, 1);

    MPI_Datatype dealt = resized(contig(1000, MPI_BYTE), 0, 1000 * RANKS);
    OK(MPI_File_set_info(fh, hint(hint(MPI_INFO_NULL, "romio_cb_write", "enable"), "romio_cb_read", "enable")));
    step = "dealt view"; view(1000 * rank, MPI_BYTE, dealt); small_buffers();
    *variable("copies") = 0;
    step = "large and strided"; round_trip(3, 0, SPAN / 2, 1, vector(SPAN / 2 / 32, 7, 8, MPI_INT));
    eq("rows are copied together", *variable("copies") < 2000, 1);

    step = "external32";
    OK(MPI_File_set_view(fh, 1000 * rank, MPI_BYTE, dealt, "external32", MPI_INFO_NULL));
    small_buffers();

    step = "a copy fails";
    *variable("failing") = rank == 1;
    eq("class", cls(MPI_File_write_at_all(fh, 0, device, 10, MPI_INT, &st)), MPI_ERR_BUFFER);
    eq("class", cls(MPI_File_read_at_all(fh, 0, device, 10, MPI_INT, &st)), MPI_ERR_BUFFER);
    eq("the program finds no error of ours", ((int (*)(void)) dlsym(runtime, "hipGetLastError"))(), 0);
    close_file();
}
