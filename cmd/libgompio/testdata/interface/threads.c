// Under MPI_THREAD_MULTIPLE, threads use different files at once, with one shared datatype. Their
// communicators, which each rank met in an order of its own, are left for MPI_Finalize.
#define RANKS 2
#define THREAD_LEVEL MPI_THREAD_MULTIPLE
#include <pthread.h>

#include "case.h"

enum { THREADS = 3, N = 1000 };
static MPI_Comm comms[THREADS];
static MPI_Datatype dealt;

static void *work(void *argument) {
    long thread = (long) argument;
    char name[5000];
    int data[N], back[N];
    snprintf(name, sizeof name, "%s.%ld", path, thread);
    for (int round = 0; round < 10; round++) {
        MPI_File file;
        MPI_Request request;
        for (int i = 0; i < N; i++) data[i] = thread * 1000000 + round * 10000 + i * RANKS + rank;
        OK(MPI_File_open(comms[thread], name, RW | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file));
        OK(MPI_File_set_view(file, 4 * rank, MPI_INT, dealt, "native", MPI_INFO_NULL));
        OK(MPI_File_iwrite_all(file, data, N, MPI_INT, &request));
        OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
        OK(MPI_File_read_at_all(file, 0, back, N, MPI_INT, MPI_STATUS_IGNORE));
        same_ints("read", back, data, N);
        OK(MPI_File_close(&file));
    }
    return NULL;
}

// Rust gives an empty array an address like this. A thread's first call grows its Go stack, which
// must not hold such a pointer.
static void *write_nothing(void *unused) {
    OK(MPI_File_write_all(fh, (void *) 4, 0, MPI_INT, &st));
    eq("class", cls(MPI_File_write_all(fh, (void *) 4, 1, MPI_INT, &st)), MPI_ERR_BUFFER);
    return NULL;
}

void run(void) {
    pthread_t threads[THREADS];
    dealt = resized(MPI_INT, 0, 4 * RANKS);
    for (long t = 0; t < THREADS; t++) MPI_Comm_dup(WORLD, &comms[t]);
    for (long t = 0; t < THREADS; t++) pthread_create(&threads[t], NULL, work, (void *) t);
    for (long t = 0; t < THREADS; t++) pthread_join(threads[t], NULL);
    open_file(RW);
    pthread_create(&threads[0], NULL, write_nothing, NULL);
    pthread_join(threads[0], NULL);
    close_file();
}
