//go:build mpi

// The host's thread level. A nonblocking collective must advance while the program waits in any
// of the host's calls. A host with no progress hook allows that only from another thread, so it is
// started with MPI_THREAD_MULTIPLE, while the program is told the level that it asked for.
#include "_cgo_export.h"
#include "find.h"
#include "guest.h"

#ifndef OPEN_MPI

static bool raised, finalizing;
static int level_of_program;

int cmpi_true_level(int reported) { return finalizing ? MPI_THREAD_SINGLE : raised ? MPI_THREAD_MULTIPLE : reported; }

static bool user_chose_level(void) {
    return getenv("MPIR_CVAR_DEFAULT_THREAD_LEVEL") || getenv("MPIR_PARAM_DEFAULT_THREAD_LEVEL") ||
           getenv("MPICH_DEFAULT_THREAD_LEVEL") || getenv("I_MPI_THREAD_LEVEL_DEFAULT");
}

// Others may give up more for the level, such as binding to cores.
static bool level_is_known_to_be_cheap(void) {
    char version[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    PMPI_Get_library_version(version, &(int){0});
    return strstr(version, "MPICH") == version || strstr(version, "Intel") == version;
}

static bool should_raise(void) {
    bool hooked = dlsym(RTLD_DEFAULT, "PMPIX_Async_start");
    dlerror();
    return !hooked && !user_chose_level() && level_is_known_to_be_cheap();
}

static int init_thread(int *argc, char ***argv, int required, int *provided) {
    bool raising = provided && required >= MPI_THREAD_SINGLE && required < MPI_THREAD_MULTIPLE && should_raise();
    int code = NEXT(PMPI_Init_thread)(argc, argv, raising ? MPI_THREAD_MULTIPLE : required, provided);
    if (code != MPI_SUCCESS || !raising) return code;
    raised = *provided == MPI_THREAD_MULTIPLE;
    if (*provided > required) *provided = required;
    level_of_program = *provided;
    return code;
}

static int init(int *argc, char ***argv) {
    return should_raise() ? init_thread(argc, argv, MPI_THREAD_SINGLE, &(int){0}) : NEXT(PMPI_Init)(argc, argv);
}

static int query_thread(int *provided) {
    int code = NEXT(PMPI_Query_thread)(provided);
    if (code == MPI_SUCCESS && raised) *provided = level_of_program;
    return code;
}

// REPLACE stands in for the host's function alone. A profiler's gets the call as the program made
// it, and comes back with the PMPI_ name. A library of stubs is left to itself.
#define REPLACE(name, function, parameters, arguments) \
    WRAP(name, parameters, return bind_host() && library_of(next) == library_of(NEXT(PMPI_Comm_rank)) ? function arguments : next arguments)

REPLACE(Init, init, (int *argc, char ***argv), (argc, argv))
REPLACE(Init_thread, init_thread, (int *argc, char ***argv, int required, int *provided), (argc, argv, required, provided))
REPLACE(Query_thread, query_thread, (int *provided), (provided))

// MPICH stops locking as soon as it begins to shut down, which is before the callbacks that finish requests.
static int finalize(__typeof__(MPI_Finalize) *next) {
    finalizing = !cmpi_in_session();
    if (finalizing && set_up) enter(), gompioFunnel();
    int code = next();
    if (finalizing) finalizing = raised = false;
    return code;
}

WRAP(Finalize, (void), return finalize(next))

#endif
