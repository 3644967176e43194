// Which hint wins. MPICH's own I/O gives these values too.
#define RANKS 2
#include "case.h"

static void reported(const char *key, const char *want) {
    char value[256] = ""; int found; MPI_Info used;
    OK(MPI_File_get_info(fh, &used));
    MPI_Info_get(used, key, sizeof value - 1, value, &found);
    same(key, value, strlen(value), want, strlen(want));
    MPI_Info_free(&used);
}

static void collective_hints(const char *read, const char *write, const char *no_independent) {
    reported("romio_cb_read", read); reported("romio_cb_write", write); reported("romio_no_indep_rw", no_independent);
}

static MPI_Info one(const char *key, const char *value) { return hint(MPI_INFO_NULL, key, value); }

void run(void) {
    seed_text("cb_buffer_size 65536\nind_rd_buffer_size 49\nromio_no_indep_rw true\nind_rd_buffer_size 50\n");
    setenv("ROMIO_HINTS", path, 1);

    step = "the file and the program";
    open_with(MPI_MODE_RDONLY, hint(one("cb_buffer_size", "131072"), "romio_cb_read", "disable"));
    reported("cb_buffer_size", "131072"); reported("ind_rd_buffer_size", "49");
    collective_hints("enable", "enable", "true");
    step = "a later call disables";
    OK(MPI_File_set_info(fh, one("romio_cb_write", "disable")));
    collective_hints("enable", "disable", "false");
    step = "a later call promises";
    OK(MPI_File_set_info(fh, one("romio_no_indep_rw", "true")));
    collective_hints("enable", "enable", "true");
    close_file();

    step = "the program takes the file's promise back";
    open_with(MPI_MODE_RDONLY, one("romio_no_indep_rw", "false"));
    collective_hints("automatic", "automatic", "false");
    close_file();

    step = "the smaller of cb_nodes and cb_config_list";
    open_with(MPI_MODE_RDONLY, hint(one("cb_nodes", "1"), "cb_config_list", "*:*"));
    reported("cb_nodes", "1");
    close_file();
}
