// What the program sets and unsets between two opens counts.
#define RANKS 1
#include <unistd.h>
#include "case.h"

static long read_buffer(void) {
    char value[256] = ""; int found; MPI_Info used;
    open_file(MPI_MODE_RDONLY); OK(MPI_File_get_info(fh, &used)); close_file();
    MPI_Info_get(used, "ind_rd_buffer_size", sizeof value - 1, value, &found);
    return atol(value);
}

void run(void) {
    seed_text("ind_rd_buffer_size 4321\n");
    long usual = read_buffer();
    setenv("ROMIO_HINTS", path, 1); eq("set", read_buffer(), 4321);

    char printed[8192] = "";
    FILE *output = tmpfile();
    int saved = dup(1);
    dup2(fileno(output), 1); setenv("ROMIO_PRINT_HINTS", "1", 1);
    read_buffer();
    fflush(stdout); dup2(saved, 1); unsetenv("ROMIO_PRINT_HINTS");
    rewind(output); fread(printed, 1, sizeof printed - 1, output);
    eq("printed", strstr(printed, "key = ind_rd_buffer_size        value = 4321") != NULL, 1);

    unsetenv("ROMIO_HINTS"); eq("unset", read_buffer(), usual);
}
