//go:build mpi

// Starting the Go runtime, and letting a thread of the program into it. A process that has no MPI,
// such as a rank's child, never starts the runtime, and so stays as it would be without the library.
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "_cgo_export.h"
#include "find.h"
#include "guest.h"

THREAD_LOCAL bool thread_prepared;

// The constructor that starts the runtime is among these.
static struct {
    constructor **list;
    size_t count;
    int argc;
    char **argv, **environment;
} deferred;

// Go would end the process with a traceback that does not name the limit.
static void check_address_space(void) {
    const size_t needed = (size_t) 1280 << 20;
    void *room = mmap(NULL, needed, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (room == MAP_FAILED) stop("file calls need 1.25 GiB of free address space; raise \"ulimit -v\"");
    munmap(room, needed);
}

static void start_go(void) {
    check_address_space();
    struct rlimit descriptors;
    getrlimit(RLIMIT_NOFILE, &descriptors);
    share_signals();
    starting_go = true;
    for (size_t i = 0; i < deferred.count; i++) deferred.list[i](deferred.argc, deferred.argv, deferred.environment);
    starting_go = false;
    gompioReady();
    setrlimit(RLIMIT_NOFILE, &descriptors); // Go has raised the limit, past what select can take.
}

void prepare_thread(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    require_host();
    thread_prepared = true;
    if (go_thread) return;
    widen_signal_stack();

    // The thread's first call into Go unblocks some signals for good. It may keep those of faults.
    sigset_t all, mask;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    sigdelset(&mask, SIGSEGV), sigdelset(&mask, SIGBUS), sigdelset(&mask, SIGFPE);
    keep_mask(&mask);
    pthread_once(&once, start_go);
    gompioReady();
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

void cmpi_before_go(void) { enter(); }

bool on_application_thread(void) { return !go_thread; }

// start_early has the runtime take its threads and descriptors while the program still has some to spare.
// Where address space is limited, only a program that makes file calls pays for it.
void start_early(void) {
    struct rlimit space;
    if (getrlimit(RLIMIT_AS, &space) || space.rlim_cur == RLIM_INFINITY) enter();
}

static void at_load(int argc, char **argv, char **environment) __attribute__((constructor(101)));
static void at_load(int argc, char **argv, char **environment) {
    deferred.count = take_later_constructors(at_load, &deferred.list);
    deferred.argc = argc, deferred.argv = argv, deferred.environment = environment;
    if (takes_file_calls() && bind_host()) start_early();
}
