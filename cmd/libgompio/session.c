//go:build mpi

// MPI shuts down with the last session, unless MPI_Init keeps it up, and may then start again.
// None of its objects survives that, so the library sets itself up anew.
#include "_cgo_export.h"
#include "guest.h"

bool set_up;
static bool any_session;

bool uses_sessions(void) { return __atomic_load_n(&any_session, __ATOMIC_RELAXED); }

#ifndef MPI_SESSION_NULL
typedef void *MPI_Session;
#endif

static int sessions;
static THREAD_LOCAL bool inside; // a profiler's MPI_ function comes back with the PMPI_ name

bool cmpi_in_session(void) { return __atomic_load_n(&sessions, __ATOMIC_RELAXED) > 0; }

static bool world_is_running(void) {
    int initialized, finalized;
    PMPI_Initialized(&initialized);
    PMPI_Finalized(&finalized);
    return initialized && !finalized;
}

static void tear_down_if_only(int running) {
    if (__atomic_load_n(&sessions, __ATOMIC_RELAXED) != running || world_is_running()) return;
    forget_default_handler();
    if (!set_up) return;
    enter();
    gompioTearDown();
}

#define COUNTING(change, call)                                                   \
    if (inside) return call;                                                     \
    tear_down_if_only(change < 0);                                               \
    __atomic_store_n(&any_session, true, __ATOMIC_RELAXED);                      \
    inside = true;                                                               \
    int code = call;                                                             \
    inside = false;                                                              \
    if (code == MPI_SUCCESS) __atomic_add_fetch(&sessions, change, __ATOMIC_RELAXED); \
    return code

WRAP(Session_init, (MPI_Info info, MPI_Errhandler handler, MPI_Session *session), COUNTING(1, next(info, handler, session)))
WRAP(Session_finalize, (MPI_Session *session), COUNTING(-1, next(session)))
