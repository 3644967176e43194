// Communicators with the same ranks in the same order share the engine's. No others do, however alike
// they look to one rank, and there are more kinds here than the library keeps.
#define RANKS 3
#include "case.h"

// Each kind gives the ranks' keys. Those with no key make a communicator of their own.
static const char *kinds[] = {"012", "021", "102", "210", "120", "201", "01-", "0-1", "-01", "10-", "1-0", "012", "0-1"};
enum { KINDS = sizeof kinds / sizeof *kinds };

static MPI_File open_on(int kind) {
    MPI_Comm comm;
    MPI_File file;
    MPI_Group ours, theirs;
    char name[5000], key = kinds[kind][rank];
    int likeness;
    MPI_Comm_split(WORLD, key == '-', key, &comm);
    snprintf(name, sizeof name, "%s.%d.%d", path, kind, key == '-');
    OK(MPI_File_open(comm, name, RW | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file));
    OK(MPI_File_get_group(file, &ours));
    MPI_Comm_group(comm, &theirs);
    MPI_Group_compare(ours, theirs, &likeness);
    eq("groups", likeness, MPI_IDENT);
    MPI_Group_free(&ours), MPI_Group_free(&theirs), MPI_Comm_free(&comm);
    return file;
}

static void write_in_order(MPI_File file, int kind) {
    char key = kinds[kind][rank], back[RANKS];
    const char *want = key == '-' ? "-" : strchr(kinds[kind], '-') ? "01" : "012";
    OK(MPI_File_write_ordered(file, &key, 1, MPI_CHAR, &st));
    OK(MPI_File_sync(file));
    OK(MPI_File_read_at_all(file, 0, back, RANKS, MPI_CHAR, &st));
    same("file", back, count(MPI_CHAR), want, strlen(want));
    OK(MPI_File_close(&file));
}

void run(void) {
    MPI_File files[KINDS];
    step = "in turn";
    for (int kind = 0; kind < KINDS; kind++) write_in_order(open_on(kind), kind);
    step = "at once";
    for (int kind = 0; kind < KINDS; kind++) files[kind] = open_on(kind);
    for (int kind = 0; kind < KINDS; kind++) write_in_order(files[kind], kind);
}
