//go:build mpi

// ROMIO_PRINT_HINTS, in ROMIO's format, which scripts read.
#include <stdio.h>

#include "guest.h"

void print_hints_if_asked(MPI_Comm comm, MPI_File fh) {
    int rank, count;
    MPI_Info info;
    if (!getenv("ROMIO_PRINT_HINTS") || PMPI_Comm_rank(comm, &rank) || rank != 0 || PMPI_File_get_info(fh, &info)) return;
    PMPI_Info_get_nkeys(info, &count);
    for (int i = 0; i < count; i++) {
        char key[MPI_MAX_INFO_KEY + 1], value[MPI_MAX_INFO_VAL + 1];
        if (get_info_entry(info, i, key, value)) printf("key = %-25s value = %-10s\n", key, value);
    }
    PMPI_Info_free(&info);
}
