//go:build mpi

// The engine's communicator is cached on the host's as an attribute, so that only the first open
// on a communicator makes collective MPI calls.
#include "_cgo_export.h"

static int keyval = MPI_KEYVAL_INVALID;

static int communicator_freed(MPI_Comm comm, int key, void *object, void *state) {
    (void) comm, (void) key, (void) state;
    enter();
    return gompioCommunicatorFreed((uintptr_t) object);
}

void create_communicator_keyval(void) {
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, communicator_freed, &keyval, NULL);
}

bool is_intracommunicator(MPI_Comm comm) {
    int inter = 1;
    return comm && comm != MPI_COMM_NULL && PMPI_Comm_test_inter(comm, &inter) == MPI_SUCCESS && !inter;
}

uintptr_t recall_communicator(MPI_Comm comm) {
    void *object;
    int found = 0;
    PMPI_Comm_get_attr(comm, keyval, &object, &found);
    return found ? (uintptr_t) object : 0;
}

void remember_communicator(MPI_Comm comm, uintptr_t object) { PMPI_Comm_set_attr(comm, keyval, (void *) object); }
