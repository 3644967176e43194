/* Plants one bug, chosen by PLANTED_BUG, in a real MPI library through the profiling layer. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int planted(const char *bug) {
    const char *chosen = getenv("PLANTED_BUG");
    return chosen && !strcmp(chosen, bug);
}

static int appended; /* this process has opened a file for append */

static int appends(MPI_File file) {
    int mode = 0;
    PMPI_File_get_amode(file, &mode);
    return mode & MPI_MODE_APPEND;
}

int MPI_File_open(MPI_Comm comm, const char *name, int mode, MPI_Info info, MPI_File *file) {
    int error = PMPI_File_open(comm, name, mode, info, file);
    if (error || !appends(*file)) return error;
    appended = 1;
    if (planted("append_pointer_at_zero")) return PMPI_File_seek(*file, 0, MPI_SEEK_SET);
    if (planted("append_shared_pointer_at_zero")) return PMPI_File_seek_shared(*file, 0, MPI_SEEK_SET);
    return error;
}

int MPI_File_write_at(MPI_File file, MPI_Offset offset, const void *data, int count, MPI_Datatype type, MPI_Status *status) {
    if (planted("append_is_o_append") && appends(file)) PMPI_File_get_size(file, &offset);
    return PMPI_File_write_at(file, offset, data, count, type, status);
}

int MPI_File_write_at_all(MPI_File file, MPI_Offset offset, const void *data, int count, MPI_Datatype type, MPI_Status *status) {
    if (planted("offset_wraps_at_4gib")) offset &= 0xffffffff;
    return PMPI_File_write_at_all(file, offset, data, count, type, status);
}

int MPI_File_seek(MPI_File file, MPI_Offset offset, int whence) {
    if (!planted("seek_end_counts_holes") || whence != MPI_SEEK_END) return PMPI_File_seek(file, offset, whence);
    char datarep[MPI_MAX_DATAREP_STRING];
    MPI_Datatype etype, filetype;
    MPI_Offset displacement, size;
    int etype_size;
    PMPI_File_get_view(file, &displacement, &etype, &filetype, datarep);
    PMPI_File_get_size(file, &size);
    PMPI_Type_size(etype, &etype_size);
    return PMPI_File_seek(file, (size - displacement) / etype_size + offset, MPI_SEEK_SET);
}

int MPI_File_get_byte_offset(MPI_File file, MPI_Offset position, MPI_Offset *offset) {
    int error = PMPI_File_get_byte_offset(file, position, offset);
    if (planted("byte_offset_has_32_bits")) *offset = (int)*offset;
    return error;
}

int MPI_Type_create_subarray(int n, const int *sizes, const int *subsizes, const int *starts, int order, MPI_Datatype old, MPI_Datatype *type) {
    int error = PMPI_Type_create_subarray(n, sizes, subsizes, starts, order, old, type);
    if (error || !planted("subarray_extent_ends_at_data")) return error;
    MPI_Aint first, span;
    PMPI_Type_get_true_extent(*type, &first, &span);
    return PMPI_Type_create_resized(*type, 0, first + span, type);
}

int MPI_File_get_size(MPI_File file, MPI_Offset *size) {
    if (planted("get_size_crashes") || (planted("get_size_crashes_after_append") && appended)) abort();
    while (planted("get_size_hangs") || (planted("get_size_hangs_after_append") && appended)) continue;
    int rank;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (planted("get_size_waits_for_a_disk") && rank == 1) sleep(4);
    return PMPI_File_get_size(file, size);
}
