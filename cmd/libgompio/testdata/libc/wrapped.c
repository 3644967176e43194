// With wrapper.c preloaded, every byte passes through it: those of small calls, of pieces that
// would otherwise be mapped, and of buffers that would otherwise go in one vectored call.
#define _GNU_SOURCE
#define RANKS 1
#include <dlfcn.h>
#include "case.h"

static long seen(const char *counter) { return *(long *) dlsym(RTLD_DEFAULT, counter); }

void run(void) {
    enum { SMALL = 16, PIECE = 64, PIECES = 4096, N = PIECE * PIECES };
    static char data[2 * N], got[N];
    for (int i = 0; i < 2 * N; i++) data[i] = i % 251;
    char name[4200];
    snprintf(name, sizeof name, "%s%s/watched", getenv("ROOT"), dir);
    OK(MPI_File_open(WORLD, name, RW, MPI_INFO_NULL, &fh));
    for (int i = 0; i < SMALL; i++) OK(MPI_File_write(fh, data, 8, MPI_BYTE, &st));
    OK(MPI_File_write_at(fh, 0, data, 1, vector(4, N / 4, N / 2, MPI_BYTE), &st));
    view(0, MPI_BYTE, vector(PIECES, PIECE, 2 * PIECE, MPI_BYTE));
    OK(MPI_File_write_at(fh, 0, data, N, MPI_BYTE, &st));
    eq("bytes written", seen("bytes_written"), 8 * SMALL + 2 * N);
    OK(MPI_File_sync(fh));
    eq("synced", seen("syncs") > 0, 1);
    eq("size", fsize(), 2 * N - PIECE);
    OK(MPI_File_read_at(fh, 0, got, N, MPI_BYTE, &st));
    same("the pieces", got, N, data, N);
    eq("all were read", seen("bytes_read") >= N, 1);
    OK(MPI_File_set_size(fh, 5));
    OK(MPI_File_preallocate(fh, 100));
    eq("new size", fsize(), 100);
    close_file();
    OK(MPI_File_delete(name, MPI_INFO_NULL));
    const char *once[] = {"opens", "closes", "truncations", "unlinks"};
    for (int i = 0; i < 4; i++) eq(once[i], seen(once[i]), 1);
}
