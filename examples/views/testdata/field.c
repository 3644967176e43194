// field write|verify FILE: the field of ../main.go through a C MPI, cut into blocks its own way.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank, ranks, shape[] = {61, 59, 67}, grid[3] = {0}, start[3], count[3], padded[3], ghost[] = {2, 2, 2};
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Dims_create(ranks, 3, grid);
    for (int d = 2, rest = rank; d >= 0; rest /= grid[d--]) {
        int part = rest % grid[d];
        start[d] = shape[d] * part / grid[d];
        count[d] = shape[d] * (part + 1) / grid[d] - start[d];
        padded[d] = count[d] + 2 * ghost[d];
    }
    size_t cells = (size_t)padded[0] * padded[1] * padded[2];
    double *field = calloc(cells, sizeof *field), *back = calloc(cells, sizeof *back);
    for (int x = 0; x < count[0]; x++)
        for (int y = 0; y < count[1]; y++)
            for (int z = 0; z < count[2]; z++)
                field[((x + ghost[0]) * padded[1] + y + ghost[1]) * padded[2] + z + ghost[2]] =
                    ((start[0] + x) * shape[1] + start[1] + y) * shape[2] + start[2] + z + 1;

    MPI_Datatype inFile, inMemory;
    MPI_Type_create_subarray(3, shape, count, start, MPI_ORDER_C, MPI_DOUBLE, &inFile);
    MPI_Type_create_subarray(3, padded, count, ghost, MPI_ORDER_C, MPI_DOUBLE, &inMemory);
    MPI_Type_commit(&inFile);
    MPI_Type_commit(&inMemory);

    int writing = !strcmp(argv[1], "write");
    MPI_File file;
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_File_open(MPI_COMM_WORLD, argv[2], writing ? MPI_MODE_WRONLY | MPI_MODE_CREATE : MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
    MPI_File_set_view(file, 0, MPI_DOUBLE, inFile, "native", MPI_INFO_NULL);
    if (writing) {
        MPI_File_write_all(file, field, 1, inMemory, MPI_STATUS_IGNORE);
    } else {
        MPI_File_read_all(file, back, 1, inMemory, MPI_STATUS_IGNORE);
        puts(memcmp(field, back, cells * sizeof *field) ? "wrong" : "verified");
    }
    MPI_File_close(&file);
    MPI_Type_free(&inFile);
    MPI_Type_free(&inMemory);
    return MPI_Finalize();
}
