// A file outlives its communicator and its info object, and works from a finalizer, as HDF5 needs.
#define RANKS 3
#include "case.h"

static MPI_File late;

static int finalizer(MPI_Comm comm, int key, void *value, void *state) {
    MPI_File again;
    int code = MPI_File_write_ordered(late, &rank, 1, MPI_INT, &st);
    if (!code) code = MPI_File_close(&late);
    if (!code) code = MPI_File_open(WORLD, value, MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &again);
    if (!code) code = MPI_File_close(&again);
    if (code) exit(1);
    return MPI_SUCCESS;
}

static void info_has(const char *key, const char *want) {
    char value[MPI_MAX_INFO_VAL + 1];
    int found;
    MPI_Info info;
    OK(MPI_File_get_info(fh, &info));
    MPI_Info_get(info, key, MPI_MAX_INFO_VAL, value, &found);
    eq(key, found && (!want || !strcmp(value, want)), 1);
    MPI_Info_free(&info);
}

// The variable is set long after the library was loaded.
static void set_hints_file(void) {
    char name[5000];
    snprintf(name, sizeof name, "%s.hints%d", path, rank);
    FILE *f = fopen(name, "w");
    fputs("ind_rd_buffer_size 131072\n", f);
    fclose(f);
    setenv("ROMIO_HINTS", name, 1);
}

void run(void) {
    static char late_name[5000];
    int key, relation, amode;
    set_hints_file();
    snprintf(late_name, sizeof late_name, "%s.late", path);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, finalizer, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, late_name); // set first, so deleted last
    OK(MPI_File_open(WORLD, late_name, RW, MPI_INFO_NULL, &late));

    MPI_Comm reversed;
    MPI_Group want, got;
    MPI_Info info = hint(MPI_INFO_NULL, "cb_buffer_size", "65536");
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    MPI_Comm_group(reversed, &want);
    OK(MPI_File_open(reversed, path, RW, info, &fh));
    MPI_Info_free(&info);
    MPI_Comm_free(&reversed);

    info_has("gompio_version", NULL);
    info_has("cb_buffer_size", "65536");
    info_has("ind_rd_buffer_size", "131072");
    OK(MPI_File_get_amode(fh, &amode));
    eq("amode", amode, RW);
    OK(MPI_File_get_group(fh, &got));
    MPI_Group_compare(got, want, &relation);
    eq("group", relation, MPI_IDENT);
    OK(MPI_File_write_ordered(fh, &rank, 1, MPI_INT, &st));
    close_file();
    file_ints((int[]){2, 1, 0}, 3);
}
