// 10,000 cycles of open, view, write and close leave no descriptor, mapping, thread or memory behind.
#define RANKS 2
#include <dirent.h>
#include <malloc.h>

#include "case.h"

static long entries(const char *folder) {
    long n = 0;
    DIR *d = opendir(folder);
    while (readdir(d)) n++;
    closedir(d);
    return n;
}

static long lines(const char *name) {
    long n = 0;
    FILE *f = fopen(name, "r");
    for (int c; (c = getc(f)) != EOF;) n += c == '\n';
    fclose(f);
    return n;
}

static long resident_kib(void) {
    long pages = 0;
    FILE *f = fopen("/proc/self/statm", "r");
    eq("statm", fscanf(f, "%*d %ld", &pages), 1);
    fclose(f);
    return pages * 4;
}

// Every fiftieth cycle is on a communicator of its own, as with HDF5.
static void cycle(int i) {
    MPI_Comm comm = WORLD;
    MPI_Request request;
    MPI_Datatype dealt = resized(MPI_INT, 0, 4 * RANKS);
    if (i % 50 == 0) MPI_Comm_dup(WORLD, &comm);
    OK(MPI_File_open(comm, path, RW, MPI_INFO_NULL, &fh));
    view(4 * rank, MPI_INT, dealt);
    MPI_Type_free(&dealt);
    OK(MPI_File_write_all(fh, &i, 1, MPI_INT, &st));
    if (i % 25 == 0) OK(MPI_File_iwrite_at(fh, 0, &i, 1, MPI_INT, &request)), OK(MPI_Wait(&request, &st));
    close_file();
    if (comm != WORLD) MPI_Comm_free(&comm);
}

static void grew_at_most(const char *what, long growth, long limit) {
    if (growth > limit) eq(what, growth, limit);
}

void run(void) {
    enum { WARM = 2000, CYCLES = 10000 };
    for (int i = 0; i < WARM; i++) cycle(i);
    long descriptors = entries("/proc/self/fd"), threads = entries("/proc/self/task"), maps = lines("/proc/self/maps");
    long heap = mallinfo2().uordblks, resident = resident_kib();
    for (int i = 0; i < CYCLES; i++) cycle(i);
    grew_at_most("descriptors", entries("/proc/self/fd") - descriptors, 0);
    grew_at_most("threads", entries("/proc/self/task") - threads, 4);
    grew_at_most("mappings", lines("/proc/self/maps") - maps, 30);
    grew_at_most("bytes from malloc", mallinfo2().uordblks - heap, 100000);
    grew_at_most("resident KiB", resident_kib() - resident, 3000);
    file_ints((int[]){CYCLES - 1, CYCLES - 1}, 2);
}
