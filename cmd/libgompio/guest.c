//go:build mpi

// What it takes for the Go runtime to live quietly in somebody else's process.
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "library.h"

void *next_symbol(void **cache, const char *name) {
    void *address = __atomic_load_n(cache, __ATOMIC_RELAXED);
    if (__builtin_expect(address != NULL, 1)) return address;
    if (!(address = dlsym(RTLD_NEXT, name))) {
        fprintf(stderr, "gompio: no library after libgompio defines %s; load libgompio first\n", name);
        _exit(1);
    }
    __atomic_store_n(cache, address, __ATOMIC_RELAXED);
    return address;
}

static const char *library_of(void *address) {
    Dl_info info;
    return address && dladdr(address, &info) ? info.dli_fname : "an unknown library";
}

// check_host stops a program whose MPI is not the one that this library was linked with. Their
// handles differ, so the first file call would crash.
static void check_host(void) {
    void *self = dlopen(library_of(check_host), RTLD_LAZY | RTLD_NOLOAD);
    void *ours = self ? dlsym(self, "PMPI_Comm_rank") : NULL, *theirs = dlsym(RTLD_DEFAULT, "PMPI_Comm_rank");
    if (!ours || !theirs || ours == theirs) return;
    fprintf(stderr, "gompio: libgompio was built for another MPI (%s), but this program uses %s; "
                    "rebuild it with the program's mpicc\n", library_of(ours), library_of(theirs));
    _exit(1);
}

// The Go runtime starts from a constructor that runs between these two, and its threads inherit
// the signal mask. With everything blocked, they never take a signal meant for the application.
static sigset_t application_mask;

__attribute__((constructor(101))) static void before_go_starts(void) {
    check_host();
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &application_mask);
}

__attribute__((constructor)) static void after_go_starts(void) {
    pthread_sigmask(SIG_SETMASK, &application_mask, NULL);
}

// A handler that interrupted Go code would overrun the goroutine's small stack, so every handler
// is installed to run on the thread's signal stack.
PUBLIC int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    struct sigaction changed;
    if (action && action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN) {
        changed = *action;
        changed.sa_flags |= SA_ONSTACK;
        action = &changed;
    }
    return NEXT(sigaction)(number, action, old);
}

#define INSTALL_ON_STACK(name)                                                                       \
    PUBLIC sighandler_t name(int number, sighandler_t handler) {                                     \
        sighandler_t old = NEXT(name)(number, handler);                                              \
        struct sigaction action;                                                                     \
        if (old != SIG_ERR && sigaction(number, NULL, &action) == 0) sigaction(number, &action, NULL); \
        return old;                                                                                  \
    }
INSTALL_ON_STACK(signal)
INSTALL_ON_STACK(__sysv_signal) // what signal means in strict ISO C

// Go would give the thread a signal stack of 32 KiB. Handlers were written for an ordinary stack.
enum { SIGNAL_STACK = 8 << 20, GUARD = 64 << 10 };

THREAD_LOCAL bool thread_prepared;
static pthread_key_t stack_key;

static void free_signal_stack(void *stack) {
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    munmap(stack, SIGNAL_STACK);
}

static void create_stack_key(void) { pthread_key_create(&stack_key, free_signal_stack); }

void prepare_thread(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    thread_prepared = true;
    stack_t present;
    if (sigaltstack(NULL, &present) != 0 || !(present.ss_flags & SS_DISABLE)) return;
    char *stack = mmap(NULL, SIGNAL_STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED) return;
    mprotect(stack, GUARD, PROT_NONE);
    pthread_once(&once, create_stack_key);
    pthread_setspecific(stack_key, stack);
    sigaltstack(&(stack_t){.ss_sp = stack + GUARD, .ss_size = SIGNAL_STACK - GUARD}, NULL);
}

// Only the application's threads come in through the C interface.
bool on_application_thread(void) { return thread_prepared; }
