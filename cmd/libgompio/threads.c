//go:build mpi

// Signal stacks and signal masks. A handler that interrupts Go code must run on a signal stack, since
// a goroutine's own is tiny. Handlers were written for an ordinary stack, so that one is as large.
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "guest.h"

enum { SIGNAL_STACK = 8 << 20, GUARD = 64 << 10 };

THREAD_LOCAL bool go_thread;

static THREAD_LOCAL char *wide_stack;      // begins with the guard
static THREAD_LOCAL stack_t program_stack; // the one that wide_stack stands in for
static pthread_key_t stack_key;

static int kernel_stack(const stack_t *wanted, stack_t *old) { return NEXT(sigaltstack)(wanted, old); }

static void free_signal_stack(void *stack) {
    kernel_stack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    munmap(stack, GUARD + SIGNAL_STACK);
    wide_stack = NULL;
}

static void create_stack_key(void) { pthread_key_create(&stack_key, free_signal_stack); }

static bool map_signal_stack(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    char *stack = mmap(NULL, GUARD + SIGNAL_STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    if (stack == MAP_FAILED) return false;
    madvise(stack, GUARD + SIGNAL_STACK, MADV_NOHUGEPAGE);
    mprotect(stack, GUARD, PROT_NONE);
    pthread_once(&once, create_stack_key);
    pthread_setspecific(stack_key, wide_stack = stack);
    return true;
}

void widen_signal_stack(void) {
    stack_t present;
    if (kernel_stack(NULL, &present) || (!(present.ss_flags & SS_DISABLE) && present.ss_size >= SIGNAL_STACK)) return;
    if (!wide_stack && !map_signal_stack()) return;
    program_stack = present;
    kernel_stack(&(stack_t){.ss_sp = wide_stack + GUARD, .ss_size = SIGNAL_STACK}, NULL);
}

// The program sized its signal stack for the handlers that asked for one, and now all run there.
PUBLIC int sigaltstack(const stack_t *wanted, stack_t *old) {
    stack_t before;
    if (kernel_stack(wanted, &before)) return -1;
    bool widen = wanted && sharing_signals && (thread_prepared || !(wanted->ss_flags & SS_DISABLE));
    if (old) *old = before;
    if (old && wide_stack && before.ss_sp == wide_stack + GUARD) {
        *old = program_stack;
        if (!(old->ss_flags & SS_DISABLE)) old->ss_flags |= before.ss_flags & SS_ONSTACK;
    }
    if (widen) widen_signal_stack();
    return 0;
}

typedef struct {
    void *(*function)(void *);
    void *argument;
    unsigned long timer_slack;
} thread_start;

// The runtime's second thread is its monitor, which wakes every 70 us while the program is in Go, and so
// takes a sixth of a busy core. Timer slack slows it. It is then late to take a processor back from
// a blocked call, so Go gets spare ones, unless the user has fixed their number.
static unsigned long next_timer_slack(void) {
    enum { MONITOR = 1, MONITOR_SLACK_NS = 2000000 };
    static unsigned long usual; // A thread would inherit that of the monitor, which makes some.
    static int threads;
    int number = __atomic_fetch_add(&threads, 1, __ATOMIC_RELAXED);
    if (number == 0) usual = prctl(PR_GET_TIMERSLACK);
    return number == MONITOR && !getenv("GOMAXPROCS") ? MONITOR_SLACK_NS : usual;
}

// Go's threads take none of the program's signals, though Go unblocks SIGCHLD, SIGPROF and others.
static void *run_go_thread(void *state) {
    thread_start start = *(thread_start *) state;
    free(state);
    go_thread = true;
    prctl(PR_SET_TIMERSLACK, start.timer_slack);
#ifdef __x86_64__
    __builtin_ia32_ldmxcsr(0x1f80); // The default, not the floating-point traps of the thread that made this one.
#endif
    widen_signal_stack();
    sigset_t mask;
    sigfillset(&mask);
    for (const int *kept = (int[]){SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGURG, 0}; *kept; kept++) sigdelset(&mask, *kept);
    keep_mask(&mask);
    return start.function(start.argument);
}

// Being hidden, this definition takes only the calls of this library, which are the runtime's.
// They are made with all signals blocked.
__attribute__((visibility("hidden"))) int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                                                         void *(*function)(void *), void *argument) {
    static __typeof__(&pthread_create) create;
    if (!create) create = dlsym(RTLD_DEFAULT, "pthread_create");
    thread_start *start = malloc(sizeof *start);
    if (!start) return EAGAIN;
    *start = (thread_start){function, argument, next_timer_slack()};
    int failure = create(thread, attributes, run_go_thread, start);
    if (failure) free(start);
    return failure;
}
