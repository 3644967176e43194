//go:build mpi

// The host's windows: memory shared within a node, and a counter for all nodes.
#include "host.h"

// MPICH crashes when it cannot duplicate the communicator of a new window.
static int check_room(MPI_Comm comm) {
    MPI_Comm copy;
    int code = PMPI_Comm_dup(comm, &copy);
    return code ? code : PMPI_Comm_free(&copy);
}

// cmpi_share gives all ranks of a node the same size bytes.
cmpi_window cmpi_share(MPI_Comm comm, int64_t size) {
    cmpi_window w = {.window = MPI_WIN_NULL};
    if ((w.code = cmpi_split_by_node(comm, &w.node))) return w;
    int place;
    PMPI_Comm_rank(w.node, &place);
    w.leader = place == 0;
    w.code = check_room(w.node);
    if (!w.code) w.code = PMPI_Win_allocate_shared(w.leader ? size : 0, 1, MPI_INFO_NULL, w.node, &w.base, &w.window);
    if (!w.code) w.code = PMPI_Win_set_errhandler(w.window, MPI_ERRORS_RETURN);
    if (!w.code) w.code = PMPI_Win_shared_query(w.window, 0, &(MPI_Aint){0}, &(int){0}, &w.base);
    if (w.code) PMPI_Comm_free(&w.node);
    return w;
}

// cmpi_new_counter puts the counter on rank 0. The access epoch lasts as long as the window.
cmpi_window cmpi_new_counter(MPI_Comm comm) {
    enum { CACHE_LINE = 64 };
    cmpi_window w = {.window = MPI_WIN_NULL};
    if ((w.code = check_room(comm)) || (w.code = PMPI_Win_allocate(CACHE_LINE, 1, MPI_INFO_NULL, comm, &w.base, &w.window))) return w;
    *(int64_t *) w.base = 0;
    w.code = PMPI_Win_set_errhandler(w.window, MPI_ERRORS_RETURN);
    if (!w.code) w.code = PMPI_Win_lock_all(MPI_MODE_NOCHECK, w.window);
    if (!w.code) w.code = PMPI_Win_sync(w.window);
    return w;
}

int cmpi_add(MPI_Win window, int64_t *delta, int64_t *old, MPI_Request *request) {
    return PMPI_Rget_accumulate(delta, 1, MPI_INT64_T, old, 1, MPI_INT64_T, 0, 0, 1, MPI_INT64_T, MPI_SUM, window, request);
}
