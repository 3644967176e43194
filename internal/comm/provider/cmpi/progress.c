//go:build mpi

// A hook in the host's progress engine. It runs gompio's queued MPI calls on the application's
// thread, inside whichever MPI call the application is waiting in.
#include <dlfcn.h>
#include <sched.h>

#include "_cgo_export.h"

// Go keeps these: calls in the queue, and transfers under way in goroutines.
int32_t cmpi_queued, cmpi_busy;

bool cmpi_armed;

__attribute__((weak)) void cmpi_before_go(void) {}
__attribute__((weak)) int cmpi_true_level(int reported) { return reported; }
__attribute__((weak)) bool cmpi_in_session(void) { return false; }

static void run_hook(void) {
    if (__atomic_load_n(&cmpi_queued, __ATOMIC_ACQUIRE)) cmpi_before_go(), gompioDrain();
    // The host spins while it waits, perhaps on the only core that the goroutines have.
    if (__atomic_load_n(&cmpi_busy, __ATOMIC_RELAXED)) sched_yield();
}

// Open MPI's hook belongs to libopen-pal. It stays, since it cannot be removed from within itself.
static int (*register_hook)(int (*)(void));

static int on_open_mpi_progress(void) {
    run_hook();
    return 0;
}

// MPICH has a hook since 4.2, and none under the standard ABI.
#ifdef MPIX_STREAM_NULL
static int (*start_hook)(int (*)(void *), void *, MPIX_Stream);

// The hook ends with the work, because MPI_Finalize waits for it.
static int on_mpich_progress(void *thing) {
    enum { KEEP_POLLING, STOP_POLLING };
    (void) thing;
    run_hook();
    cmpi_armed = __atomic_load_n(&cmpi_busy, __ATOMIC_ACQUIRE) > 0;
    return cmpi_armed ? KEEP_POLLING : STOP_POLLING;
}
#endif

// cmpi_find_hook is called each time that MPI has started.
bool cmpi_find_hook(void) {
    cmpi_armed = false;
#ifdef MPIX_STREAM_NULL
    return (start_hook = dlsym(RTLD_DEFAULT, "PMPIX_Async_start"));
#else
    return (register_hook = dlsym(RTLD_DEFAULT, "opal_progress_register"));
#endif
}

void cmpi_arm_hook(void) {
#ifdef MPIX_STREAM_NULL
    if (start_hook) cmpi_armed = start_hook(on_mpich_progress, NULL, MPIX_STREAM_NULL) == MPI_SUCCESS;
#endif
    if (register_hook) cmpi_armed = register_hook(on_open_mpi_progress) == 0;
}

static int on_finalize(MPI_Comm comm, int key, void *value, void *function) {
    (void) comm, (void) key, (void) value;
    cmpi_before_go();
    ((void (*)(void)) function)();
    return MPI_SUCCESS;
}

static int watch(MPI_Comm comm, void (*function)(void)) {
    int key, code = PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &key, (void *) function);
    if (code == MPI_SUCCESS) code = PMPI_Comm_set_attr(comm, key, NULL);
    return code ? code : PMPI_Comm_free_keyval(&key);
}

// MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF.
int cmpi_watch_finalize(void) { return watch(MPI_COMM_SELF, gompioFinalizing); }

// MPICH goes on to those of MPI_COMM_WORLD while it still works. Open MPI frees windows by itself.
void cmpi_watch_last(void) {
#ifndef OPEN_MPI // The standard ABI may hide either.
    if (!dlsym(RTLD_DEFAULT, "opal_progress_register")) watch(MPI_COMM_WORLD, gompioFinalizingLast);
#endif
}

// cmpi_poke turns the host's progress engine once, by looking for a message that nobody sends.
void cmpi_poke(MPI_Comm comm) { PMPI_Iprobe(0, 0, comm, &(int){0}, MPI_STATUS_IGNORE); }
