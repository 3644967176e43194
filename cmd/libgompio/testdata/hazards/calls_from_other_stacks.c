// File calls from user-level threads, from threads with small stacks and short lives, and after an
// error handler has jumped out of a call. Changing the group signals every thread, Go's too.
#define RANKS 1
#define THREAD_LEVEL MPI_THREAD_SERIALIZED
#include <pthread.h>
#include <setjmp.h>
#include <ucontext.h>
#include <unistd.h>

#include "case.h"

enum { STACK = 128 << 10 };
static int turn;

static void take_turn(void) {
    int data[4] = {turn, 1, 2, 3}, back[4];
    MPI_Request request;
    view(4 * turn++, MPI_INT, resized(MPI_INT, 0, 8));
    OK(MPI_File_iwrite_all(fh, data, 4, MPI_INT, &request));
    OK(MPI_Cancel(&request));
    OK(MPI_Wait(&request, &st));
    OK(MPI_File_read_at(fh, 0, back, 4, MPI_INT, &st));
    same_ints("read", back, data, 4);
}

static void *in_thread(void *unused) { return take_turn(), unused; }

static long address_space(void) {
    long pages = 0;
    FILE *f = fopen("/proc/self/statm", "r");
    eq("statm", fscanf(f, "%ld", &pages), 1);
    fclose(f);
    return pages * getpagesize();
}

static jmp_buf escape;
static void jump(MPI_File *file, int *code, ...) { longjmp(escape, 1); }

void run(void) {
    open_file(RW);
    step = "user-level threads";
    for (int i = 0; i < 20; i++) {
        ucontext_t here, there;
        getcontext(&there);
        there.uc_stack = (stack_t){.ss_sp = malloc(STACK), .ss_size = STACK}, there.uc_link = &here;
        makecontext(&there, take_turn, 0);
        swapcontext(&here, &there);
        take_turn();
    }

    step = "short threads";
    long before = address_space();
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK);
    for (int i = 0; i < 300; i++) {
        pthread_t thread;
        eq("pthread_create", pthread_create(&thread, &small, in_thread, NULL), 0);
        pthread_join(thread, NULL);
    }
    eq("their signal stacks are gone", address_space() - before < 300L * (4 << 20), 1);
    eq("setgid", setgid(getgid()), 0);

    step = "a handler that jumps";
    MPI_Errhandler handler;
    MPI_File_create_errhandler(jump, &handler);
    OK(MPI_File_set_errhandler(fh, handler));
    if (!setjmp(escape)) MPI_File_write_at_all(fh, -1, &turn, 1, MPI_INT, &st), eq("the call returned", 1, 0);
    take_turn();
    close_file();
}
