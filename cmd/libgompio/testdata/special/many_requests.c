// 100,000 outstanding requests of each kind take no thread each, and no switch of threads each.
#define RANKS 2
#include <sys/resource.h>

#include "case.h"

enum { N = 100000, MOST_THREADS = 100 };
static int data[N], back[N];
static MPI_Request requests[N];

static int threads(void) {
    char line[256];
    int n = 0;
    FILE *f = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, f)) sscanf(line, "Threads: %d", &n);
    fclose(f);
    return n;
}

static long sleeps(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw;
}

static int start(int kind, int writing, int i) {
    MPI_Request *r = &requests[i];
    int *v = writing ? &data[i] : &back[i];
    switch (kind) {
    case 0: return writing ? MPI_File_iwrite_at(fh, i, v, 1, MPI_INT, r) : MPI_File_iread_at(fh, i, v, 1, MPI_INT, r);
    case 1: return writing ? MPI_File_iwrite(fh, v, 1, MPI_INT, r) : MPI_File_iread(fh, v, 1, MPI_INT, r);
    case 2: return writing ? MPI_File_iwrite_at_all(fh, i, v, 1, MPI_INT, r) : MPI_File_iread_at_all(fh, i, v, 1, MPI_INT, r);
    case 3: return writing ? MPI_File_iwrite_all(fh, v, 1, MPI_INT, r) : MPI_File_iread_all(fh, v, 1, MPI_INT, r);
    default: return writing ? MPI_File_iwrite_shared(fh, v, 1, MPI_INT, r) : MPI_File_iread_shared(fh, v, 1, MPI_INT, r);
    }
}

// Writes are freed or waited for one by one from the last, and reads all at once.
static void pass(int kind, int writing) {
    long before = sleeps();
    if (kind < 4) view(4 * rank, MPI_INT, resized(MPI_INT, 0, 4 * RANKS));
    else view(0, MPI_INT, MPI_INT);
    for (int i = 0; i < N; i++) OK(start(kind, writing, i));
    eq("few threads", threads() < MOST_THREADS, 1);
    for (int i = N - 1; writing && i >= 0; i--) OK(i % 2 ? MPI_Wait(&requests[i], &st) : MPI_Request_free(&requests[i]));
    OK(MPI_Waitall(N, requests, MPI_STATUSES_IGNORE));
    eq("few threads", threads() < MOST_THREADS, 1);
    eq("fewer sleeps than requests", sleeps() - before < N, 1);
    OK(MPI_File_sync(fh));
    MPI_Barrier(WORLD);
}

void run(void) {
    const char *kinds[] = {"at", "own pointer", "at, collective", "own pointer, collective", "shared pointer"};
    open_file(RW);
    for (int kind = 0; kind < 5; kind++) {
        step = kinds[kind];
        for (int i = 0; i < N; i++) data[i] = kind < 4 ? (i * RANKS + rank) * 5 + kind : -1;
        pass(kind, 1), pass(kind, 0);
        same_ints("read", back, data, N);
    }
    close_file();
}
