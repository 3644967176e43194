// Linked into a program, this puts its even and odd ranks on two nodes, for a host with no such setting.
#include <mpi.h>

int PMPI_Comm_split_type(MPI_Comm comm, int kind, int key, MPI_Info info, MPI_Comm *node) {
    int rank;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return PMPI_Comm_split(comm, rank % 2, key, node);
}
