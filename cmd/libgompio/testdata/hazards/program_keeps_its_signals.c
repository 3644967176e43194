// The program's handlers, signal stacks and masks are as it left them, whatever Go needs.
#define RANKS 1
#define THREAD_LEVEL MPI_THREAD_MULTIPLE
#define _GNU_SOURCE
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "case.h"

static sigjmp_buf escape;
static volatile sig_atomic_t calls;
static char *page;

static void jump(int number) { siglongjmp(escape, number); }
static void unprotect(int number) { calls += number == SIGSEGV, mprotect(page, 4096, PROT_READ | PROT_WRITE); }

static void deep(int number) {
    volatile char room[200000];
    for (size_t i = 0; i < sizeof room; i += 64) room[i] = number;
    calls++;
}

static sighandler_t handler_of(int number) {
    struct sigaction action;
    sigaction(number, NULL, &action);
    return action.sa_handler;
}

static void work(void) {
    static int data[1 << 16];
    MPI_Request request;
    OK(MPI_File_iwrite_at(fh, 0, data, 1, vector(1 << 15, 1, 2, MPI_INT), &request));
    OK(MPI_Wait(&request, &st));
}

static void own_faults(void) {
    char *past_the_end = mmap(NULL, 4096, PROT_READ, MAP_SHARED, fileno(tmpfile()), 0);
    signal(SIGBUS, jump);
    eq("handler", handler_of(SIGBUS) == jump, 1);
    work();
    int caught = sigsetjmp(escape, 1);
    if (!caught) calls = *(volatile char *) past_the_end;
    eq("fault", caught, SIGBUS);
    if (!(caught = sigsetjmp(escape, 1))) raise(SIGBUS);
    eq("raised", caught, SIGBUS);
    eq("old handler", signal(SIGBUS, SIG_DFL) == jump, 1);
}

// Collectors and checkpointers protect pages, and open them at the first touch.
static void protected_buffer(void) {
    page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = unprotect, .sa_flags = SA_RESETHAND}, NULL);
    calls = 0;
    OK(MPI_File_write_at(fh, 0, page, 1, vector(100, 1, 2, MPI_INT), &st));
    eq("calls", calls, 1);
    eq("reset", handler_of(SIGSEGV) == SIG_DFL, 1);
}

static void default_action(void) {
    int status;
    pid_t child = fork();
    if (!child) alarm(60), *(volatile int *) 8 = 1, _exit(0);
    waitpid(child, &status, 0);
    eq("signal", WIFSIGNALED(status) ? WTERMSIG(status) : 0, SIGSEGV);
}

// The small stack is for a crash handler, and no other handler may overrun it.
static void small_signal_stack(void) {
    static struct { char below[300000], stack[32768]; } memory;
    stack_t now;
    sigaltstack(&(stack_t){.ss_sp = memory.stack, .ss_size = sizeof memory.stack}, NULL);
    for (const int *number = (int[]){SIGUSR1, SIGURG, 0}; *number; number++) {
        signal(*number, deep);
        calls = 0;
        raise(*number);
        eq("calls", calls, 1);
        signal(*number, SIG_DFL);
    }
    for (size_t i = 0; i < sizeof memory.below; i++) eq("memory below the stack", memory.below[i], 0);
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, &now);
    eq("the stack that is reported", now.ss_sp == memory.stack, 1);
}

// Python's subprocess resets the handlers in a child of vfork, which shares the parent's memory.
static void reset_in_child(void) {
    signal(SIGFPE, jump);
    pid_t child = vfork();
    if (!child) sigaction(SIGFPE, &(struct sigaction){.sa_handler = SIG_DFL}, NULL), _exit(0);
    waitpid(child, NULL, 0);
    eq("handler", handler_of(SIGFPE) == jump, 1);
}

static sigset_t collected;

__attribute__((constructor)) static void block_before_mpi_starts_threads(void) {
    sigaddset(&collected, SIGCHLD), sigaddset(&collected, SIGPROF), sigaddset(&collected, SIGRTMIN);
    pthread_sigmask(SIG_BLOCK, &collected, NULL);
}

static void *first_call(void *unused) { return work(), unused; }

// Go unblocks these three in each thread that it starts or that calls it.
static void blocked_signals(void) {
    pthread_t thread;
    while (sigtimedwait(&collected, NULL, &(struct timespec){0}) > 0) {}
    kill(getpid(), SIGCHLD), kill(getpid(), SIGPROF), kill(getpid(), SIGRTMIN);
    pthread_create(&thread, NULL, first_call, NULL);
    pthread_join(thread, NULL);
    int pending = 0;
    while (sigtimedwait(&collected, NULL, &(struct timespec){0}) > 0) pending++;
    eq("signals still pending", pending, 3);
}

void run(void) {
    open_file(RW);
    step = "at the start"; eq("SIGPIPE and SIGURG", handler_of(SIGPIPE) <= SIG_IGN && handler_of(SIGURG) == SIG_DFL, 1);
    step = "own faults"; own_faults();
    step = "protected buffer"; protected_buffer();
    step = "default action"; default_action();
    step = "small signal stack"; small_signal_stack();
    step = "vfork"; reset_in_child();
    step = "blocked"; blocked_signals();
    close_file();
}
