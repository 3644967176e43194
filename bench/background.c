/* background: how much of a nonblocking write is hidden behind computing that calls no MPI function.
 *
 *   mpiexec -n P background DIR
 *
 * For each kind of call it times the write alone, and then the write beside computing that takes as long.
 * Their ratio is 1 if they overlap fully and 2 if not at all. Overlap needs a spare core for each rank.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BYTES = 128 << 20, PIECE = 1024, REPEATS = 7 };

static double now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}

static int by_value(const void *a, const void *b) { return (*(double *) a > *(double *) b) - (*(double *) a < *(double *) b); }

static double median_time(MPI_File fh, int collective, const char *data, double computing)
{
    double took[REPEATS];
    for (int i = 0; i < REPEATS; i++) {
        MPI_Request request;
        MPI_Barrier(MPI_COMM_WORLD);
        double start = now();
        (collective ? MPI_File_iwrite_at_all : MPI_File_iwrite_at)(fh, 0, data, BYTES, MPI_BYTE, &request);
        for (double end = now() + computing; now() < end;) {}
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        took[i] = now() - start;
    }
    MPI_Allreduce(MPI_IN_PLACE, took, REPEATS, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    qsort(took, REPEATS, sizeof *took, by_value);
    return took[REPEATS / 2];
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank), MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    if (argc != 2) { fputs("usage: background DIR\n", stderr); MPI_Abort(MPI_COMM_WORLD, 2); }
    char path[4096], *data = memset(malloc(BYTES), 1, BYTES);
    snprintf(path, sizeof path, "%s/background.dat", argv[1]);
    MPI_File fh;
    MPI_Datatype piece, cyclic;
    MPI_Type_contiguous(PIECE, MPI_BYTE, &piece);
    MPI_Type_create_resized(piece, 0, PIECE * ranks, &cyclic), MPI_Type_commit(&cyclic);
    MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &fh);
    MPI_File_set_view(fh, PIECE * rank, MPI_BYTE, cyclic, "native", MPI_INFO_NULL);
    for (int collective = 0; collective < 2; collective++) {
        double alone = median_time(fh, collective, data, 0), both = median_time(fh, collective, data, alone);
        if (rank == 0) printf("%-13s alone %.1f ms, with computing %.1f ms: %.2fx\n", collective ? "iwrite_at_all" : "iwrite_at", alone * 1e3, both * 1e3, both / alone);
    }
    MPI_File_close(&fh);
    MPI_Finalize();
}
