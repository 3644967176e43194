// Writes two interleaved record variables to the file argv[1], and reads them back.
#include <mpi.h>
#include <pnetcdf.h>
#include <stdio.h>

enum { RECORDS = 5, ROWS = 6, COLUMNS = 10, CELLS = ROWS * COLUMNS };

static void must(int code) {
    if (code == NC_NOERR) return;
    fprintf(stderr, "%s\n", ncmpi_strerror(code));
    MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv) {
    int rank, ranks, file, dims[3], heat, flags, marks[CELLS];
    double values[RECORDS][CELLS], back[RECORDS][CELLS];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    must(ncmpi_create(MPI_COMM_WORLD, argv[1], NC_64BIT_DATA, MPI_INFO_NULL, &file));
    must(ncmpi_def_dim(file, "time", NC_UNLIMITED, &dims[0]));
    must(ncmpi_def_dim(file, "y", ROWS, &dims[1]));
    must(ncmpi_def_dim(file, "x", COLUMNS * ranks, &dims[2]));
    must(ncmpi_def_var(file, "heat", NC_DOUBLE, 3, dims, &heat));
    must(ncmpi_def_var(file, "flags", NC_INT, 3, dims, &flags));
    must(ncmpi_enddef(file));
    for (int record = 0; record < RECORDS; record++) {
        MPI_Offset start[] = {record, 0, COLUMNS * rank}, count[] = {1, ROWS, COLUMNS};
        for (int i = 0; i < CELLS; i++) values[record][i] = marks[i] = 10000 * record + 100 * rank + i;
        must(ncmpi_put_vara_double_all(file, heat, start, count, values[record]));
        must(ncmpi_iput_vara_int(file, flags, start, count, marks, NULL));
        must(ncmpi_wait_all(file, NC_REQ_ALL, NULL, NULL));
    }
    must(ncmpi_close(file));

    must(ncmpi_open(MPI_COMM_WORLD, argv[1], NC_NOWRITE, MPI_INFO_NULL, &file));
    MPI_Offset start[] = {0, 0, COLUMNS * rank}, count[] = {RECORDS, ROWS, COLUMNS};
    must(ncmpi_get_vara_double_all(file, flags, start, count, back[0]));
    must(ncmpi_close(file));
    int wrong = 0;
    for (int record = 0; record < RECORDS; record++)
        for (int i = 0; i < CELLS; i++) wrong |= back[record][i] != values[record][i];
    MPI_Finalize();
    return wrong;
}
