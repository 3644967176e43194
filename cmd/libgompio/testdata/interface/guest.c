// The application's signal handlers, system() and fork with exec work, and an idle library is idle.
#define RANKS 1
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "case.h"

static volatile sig_atomic_t ticks;

// The handler uses more stack than a goroutine has, or Go's own signal stack.
static void tick(int number) {
    volatile char room[100000];
    for (size_t i = 0; i < sizeof room; i += 64) room[i] = number;
    ticks++;
}

static void write_through_signals(void) {
    enum { N = 1 << 18 };
    static int data[2 * N], back[2 * N];
    MPI_Datatype spaced = vector(N, 1, 2, MPI_INT);
    for (int i = 0; i < N; i++) data[2 * i] = i;
    signal(SIGALRM, tick);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    while (ticks < 400 && !bad) {
        MPI_Request request;
        OK(MPI_File_iwrite_at(fh, 0, data, 1, spaced, &request));
        OK(MPI_Wait(&request, &st));
        OK(MPI_File_read_at(fh, 0, back, 1, spaced, &st));
        same_ints("read", back, data, 2 * N);
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

// A signal that the application blocks stays pending for it; a thread of Go's would die of it.
static void collect_blocked_signal(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    kill(getpid(), SIGUSR2);
    usleep(50000);
    eq("signal", sigtimedwait(&set, NULL, &(struct timespec){5, 0}), SIGUSR2);
}

__attribute__((constructor)) static void block_before_mpi_starts_threads(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
}

static void start_children(void) {
    int status = system("exit 3");
    eq("system", WEXITSTATUS(status), 3);
    pid_t child = fork();
    if (!child) execlp("sh", "sh", "-c", "kill -TERM $$; exit 4", NULL), _exit(127);
    waitpid(child, &status, 0);
    eq("a child's signals are not blocked", WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM, 1);
}

// Go's collector may take a while to finish on a busy machine. A library that polls never does.
static void rest(void) {
    int quiet = 0;
    for (int tries = 0; tries < 20 && !quiet; tries++) {
        clock_t before = clock();
        usleep(500000);
        quiet = clock() - before < CLOCKS_PER_SEC / 100;
    }
    eq("under 2% of a core while idle", quiet, 1);
}

void run(void) {
    open_file(RW);
    step = "handler"; write_through_signals();
    step = "blocked"; collect_blocked_signal();
    step = "children"; start_children();
    step = "idle"; rest();
    close_file();
}
