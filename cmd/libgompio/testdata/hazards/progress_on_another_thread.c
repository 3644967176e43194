// A thread that makes no file call advances a collective from inside MPI_Recv, and keeps its signal mask.
#define RANKS 2
#define THREAD_LEVEL MPI_THREAD_SERIALIZED
#include <pthread.h>
#include <signal.h>

#include "case.h"

static void *receive(void *unused) {
    sigset_t mask;
    sigfillset(&mask);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    OK(MPI_Recv(NULL, 0, MPI_BYTE, 1, 0, WORLD, &st));
    pthread_sigmask(SIG_SETMASK, NULL, &mask);
    eq("SIGPROF and SIGTERM are blocked", sigismember(&mask, SIGPROF) && sigismember(&mask, SIGTERM), 1);
    return unused;
}

void run(void) {
    MPI_Request request;
    pthread_t thread;
    int data[2] = {rank, rank + 2};
    open_file(RW);
    view(4 * rank, MPI_INT, resized(MPI_INT, 0, 8));
    OK(MPI_File_iwrite_all(fh, data, 2, MPI_INT, &request));
    if (rank == 0) pthread_create(&thread, NULL, receive, NULL), pthread_join(thread, NULL);
    OK(MPI_Wait(&request, &st));
    if (rank == 1) OK(MPI_Send(NULL, 0, MPI_BYTE, 0, 0, WORLD));
    close_file();
    file_ints((int[]){0, 1, 2, 3}, 4);
}
