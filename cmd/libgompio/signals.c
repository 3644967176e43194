//go:build mpi

// Signal handlers. Go needs SIGSEGV, SIGBUS and SIGFPE for the faults of its own code, and SIGURG to
// preempt goroutines. For those the kernel calls dispatch, while sigaction lets Go and the program
// each believe that the handler is its own. All other signals are the program's alone.
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "guest.h"

typedef void handler(int number, siginfo_t *info, void *context);

THREAD_LOCAL bool starting_go; // calls of sigaction on this thread are Go's
bool sharing_signals;

static pid_t owner; // A child of vfork has the tables below in common with its parent, and must not change them.
static handler *go_handler;
static struct sigaction program_actions[NSIG]; // of the shared signals
static bool stack_added[NSIG];                 // SA_ONSTACK was not the program's wish
static bool actions_locked;                    // held with all signals blocked

static THREAD_LOCAL uint64_t kept_mask; // as the kernel holds it: a late library has little thread-local room
static THREAD_LOCAL bool mask_due;

static bool is_shared(int number) { return number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGURG; }
static bool is_function(const struct sigaction *action) { return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN; }

static int kernel_action(int number, const struct sigaction *action, struct sigaction *old) {
    return NEXT(sigaction)(number, action, old);
}

// swap_action returns the program's action for a shared signal, and replaces it unless action is null.
static struct sigaction swap_action(int number, const struct sigaction *action) {
    sigset_t all, mask;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    bool locking = getpid() == owner; // A forked child may have inherited the lock.
    while (locking && __atomic_test_and_set(&actions_locked, __ATOMIC_ACQUIRE)) sched_yield();
    struct sigaction old = program_actions[number];
    if (action && locking) program_actions[number] = *action;
    if (locking) __atomic_clear(&actions_locked, __ATOMIC_RELEASE);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return old;
}

// to_program does what the kernel would have done without this library.
static void to_program(int number, siginfo_t *info, void *context) {
    const struct sigaction action = swap_action(number, NULL), standard = {.sa_handler = SIG_DFL};
    if (!is_function(&action)) {
        if (number == SIGURG || (action.sa_handler == SIG_IGN && info->si_code <= 0)) return;
        kernel_action(number, &standard, NULL);
        syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), number, info);
        return;
    }
    if (action.sa_flags & SA_RESETHAND) sigaction(number, &standard, NULL);
    sigset_t mask;
    sigorset(&mask, &((ucontext_t *) context)->uc_sigmask, &action.sa_mask);
    if (!(action.sa_flags & SA_NODEFER)) sigaddset(&mask, number);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    action.sa_sigaction(number, info, context); // As from the kernel, a handler of one parameter gets three.
}

static bool interrupted_this_library(const ucontext_t *context) {
#if defined __x86_64__
    return in_this_library(context->uc_mcontext.gregs[REG_RIP]);
#elif defined __aarch64__
    return in_this_library(context->uc_mcontext.pc);
#else
    return context && (thread_prepared || go_thread); // Go's handler tells, and passes the others on.
#endif
}

// keep_mask gives the calling thread that mask at the moment when Go unblocks signals in it. Go
// asks the kernel directly, so this is left to the handler of a signal that is pending until then.
void keep_mask(const sigset_t *mask) {
    memcpy(&kept_mask, mask, sizeof kept_mask);
    mask_due = true;
    raise(SIGURG);
}

static void dispatch_urgent(siginfo_t *info, ucontext_t *context) {
    bool from_within = info->si_code == SI_TKILL && info->si_pid == getpid();
    if (from_within && mask_due) {
        mask_due = false;
        memcpy(&context->uc_sigmask, &kept_mask, sizeof kept_mask);
        return;
    }
    // Go must hear of each preemption, even of one that arrives when the thread has left Go.
    if (from_within && (thread_prepared || go_thread)) go_handler(SIGURG, info, context);
    if (!from_within || !(go_thread || interrupted_this_library(context))) to_program(SIGURG, info, context);
}

static bool is_fault_of_go(int number, const siginfo_t *info, const ucontext_t *context) {
    enum { NULL_PAGE = 4096 };
    if (info->si_code <= 0 || !interrupted_this_library(context)) return false;
    if (number != SIGSEGV || (uintptr_t) info->si_addr < NULL_PAGE) return true;
    // The address is the program's: a bad buffer, or a page that its handler is to unprotect.
    struct sigaction action = swap_action(number, NULL);
    return !is_function(&action);
}

static void dispatch(int number, siginfo_t *info, void *context) {
    if (number == SIGURG) dispatch_urgent(info, context);
    else if (is_fault_of_go(number, info, context)) go_handler(number, info, context);
    else to_program(number, info, context);
}

static int install_dispatch(int number) {
    struct sigaction action = {.sa_sigaction = dispatch, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    sigfillset(&action.sa_mask);
    return kernel_action(number, &action, NULL);
}

// Go's handler gives the faults of this library's C code to the handler that it found.
static int go_sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    if (!is_shared(number)) return kernel_action(number, NULL, old);
    if (action) go_handler = action->sa_sigaction;
    if (old) *old = (struct sigaction){.sa_sigaction = to_program, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    return 0;
}

PUBLIC int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    if (!sharing_signals || number <= 0 || number >= NSIG) return kernel_action(number, action, old);
    if (starting_go) return go_sigaction(number, action, old);
    bool owning = getpid() == owner, was_added = stack_added[number];
    struct sigaction before, changed;
    if (is_shared(number) && owning) {
        before = swap_action(number, action);
    } else {
        bool adding = action && owning && is_function(action) && !(action->sa_flags & SA_ONSTACK);
        if (adding) changed = *action, changed.sa_flags |= SA_ONSTACK;
        if (kernel_action(number, adding ? &changed : action, &before)) return -1;
        if (action && owning) stack_added[number] = adding;
        if (was_added) before.sa_flags &= ~SA_ONSTACK;
        if (before.sa_sigaction == dispatch) before = swap_action(number, NULL);
    }
    if (old) *old = before;
    return 0;
}

// adopt takes over an action that reached the kernel by another way than the sigaction above.
static void adopt(int number) {
    struct sigaction action;
    if (kernel_action(number, NULL, &action) || action.sa_sigaction == dispatch) return;
    if (is_shared(number) || is_function(&action)) sigaction(number, &action, NULL);
    if (is_shared(number)) install_dispatch(number);
}

void share_signals(void) {
    owner = getpid();
    sharing_signals = true;
    for (int number = 1; number < NSIG; number++) adopt(number);
}

static sighandler_t install_with(sighandler_t (*install)(int, sighandler_t), int number, sighandler_t function) {
    sighandler_t old = install(number, function);
    if (old == SIG_ERR || !sharing_signals) return old;
    if ((void *) old == (void *) dispatch) old = swap_action(number, NULL).sa_handler;
    if (getpid() == owner) adopt(number);
    return old;
}

// These call libc's own sigaction. __sysv_signal is what signal means in strict ISO C.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#define INSTALLER(name) \
    PUBLIC sighandler_t name(int number, sighandler_t function) { return install_with(NEXT(name), number, function); }
INSTALLER(signal)
INSTALLER(bsd_signal)
INSTALLER(sysv_signal)
INSTALLER(__sysv_signal)
INSTALLER(sigset)
