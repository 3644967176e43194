/* A program with one of the faults that gompio report finds, or its mended twin.
 *
 *   mpiexec -n P findings FILE FINDING faulty|mended
 *
 * Both twins do the same work. It prints the seconds from the first open to the last close. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { KIB = 1 << 10, MIB = 1 << 20, MOST = 32 * MIB };

static int rank, ranks, faulty;
static const char *path;
static char *data;

static MPI_File open_file(MPI_Comm comm, const char *name, MPI_Info info) {
    MPI_File file;
    MPI_File_open(comm, name, MPI_MODE_CREATE | MPI_MODE_RDWR, info, &file);
    return file;
}

static MPI_File open_shared(void) { return open_file(MPI_COMM_WORLD, path, MPI_INFO_NULL); }

/* write_block writes a rank's block of one step. */
static void write_block(MPI_File file, long step, int size) {
    MPI_File_write_at_all(file, (step * ranks + rank) * size, data, size, MPI_BYTE, MPI_STATUS_IGNORE);
}

static void interleave(MPI_File file, int piece) {
    MPI_Datatype run, type;
    MPI_Type_contiguous(piece, MPI_BYTE, &run);
    MPI_Type_create_resized(run, 0, piece * ranks, &type);
    MPI_Type_commit(&type);
    MPI_File_set_view(file, rank * piece, MPI_BYTE, type, "native", MPI_INFO_NULL);
}

static void small_requests(void) {
    MPI_File file = open_shared();
    for (long at = 0, total = 8 * MIB, size = faulty ? 128 : total; at < total; at += size)
        MPI_File_write_at(file, rank * total + at, data + at, size, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

static void use_collectives(void) {
    MPI_File file = open_shared();
    interleave(file, 8);
    (faulty ? MPI_File_write : MPI_File_write_all)(file, data, MOST, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

static void sync_time(void) {
    MPI_File file = open_shared();
    for (int step = 0, steps = 200; step < steps; step++) {
        write_block(file, step, 64 * KIB);
        if (faulty || step == steps - 1) MPI_File_sync(file);
    }
    MPI_File_close(&file);
}

/* Sleep stands for computing, which the last rank does alone or all ranks share. */
static void late_rank(void) {
    MPI_File file = open_shared();
    for (int step = 0, work = 100000; step < 10; step++) {
        usleep(!faulty ? work / ranks : rank == ranks - 1 ? work : 0);
        write_block(file, step, MIB);
    }
    MPI_File_close(&file);
}

/* Each rank has its own file, since writers to one local file take turns. */
static void imbalance(void) {
    char name[4096];
    snprintf(name, sizeof name, "%s.%d", path, rank);
    MPI_File file = open_file(MPI_COMM_SELF, name, MPI_INFO_NULL);
    int size = !faulty ? MOST / ranks : rank ? MIB : MOST - (ranks - 1) * MIB;
    for (int step = 0; step < 32; step++) MPI_File_write_at(file, 0, data, size, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

static void many_opens(void) {
    MPI_File file = open_shared();
    for (int step = 0; step < 200; step++) {
        write_block(file, step, 4 * KIB);
        if (faulty) MPI_File_close(&file), file = open_shared();
    }
    MPI_File_close(&file);
}

static void harmful_hint(void) {
    MPI_Info info;
    MPI_Info_create(&info);
    if (faulty) MPI_Info_set(info, "romio_cb_write", "enable"), MPI_Info_set(info, "cb_buffer_size", "4096");
    MPI_File file = open_file(MPI_COMM_WORLD, path, info);
    interleave(file, 64);
    MPI_File_write_all(file, data, 16 * MIB, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

static const struct {
    const char *finding;
    void (*run)(void);
} programs[] = {
    {"small-requests", small_requests}, {"use-collectives", use_collectives}, {"sync-time", sync_time}, {"late-rank", late_rank},
    {"imbalance", imbalance},           {"many-opens", many_opens},           {"harmful-hint", harmful_hint},
};

int main(int argc, char **argv) {
    void (*run)(void) = NULL;
    for (size_t i = 0; argc == 4 && i < sizeof programs / sizeof *programs; i++)
        if (!strcmp(argv[2], programs[i].finding)) run = programs[i].run;
    if (!run) return fputs("usage: findings FILE FINDING faulty|mended\n", stderr), 2;
    if (!(data = malloc(MOST))) return perror("findings"), 1;
    path = argv[1], faulty = !strcmp(argv[3], "faulty");
    memset(data, 'x', MOST);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    run();
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) printf("%.4f\n", MPI_Wtime() - start);
    return MPI_Finalize();
}
