//go:build mpi

// The attribute by which one of the host's communicators names the engine's.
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

// may_outlive reports whether a duplicate may last until MPI_Finalize. One from a session must go with
// that session, and one that spans two jobs would keep them connected.
bool may_outlive(MPI_Comm comm) {
    if (uses_sessions()) return false;
    if (comm == MPI_COMM_WORLD) return true;
    MPI_Group group, world;
    int first = MPI_UNDEFINED;
    PMPI_Comm_group(comm, &group);
    PMPI_Comm_group(MPI_COMM_WORLD, &world);
    PMPI_Group_translate_ranks(group, 1, &(int){0}, world, &first);
    PMPI_Group_free(&group);
    PMPI_Group_free(&world);
    return first != MPI_UNDEFINED;
}
