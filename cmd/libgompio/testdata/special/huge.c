// One collective call moves more than 4 GiB, each word of which is checked.
#define RANKS 1
#include <stdint.h>

#include "case.h"

void run(void) {
    const long words = (1L << 29) + 12345;
    int64_t *data = malloc(words * 8), last = 0;
    for (long i = 0; i < words; i++) data[i] = i;
    open_file(RW);
    OK(MPI_File_write_all(fh, data, words, MPI_INT64_T, &st));
    eq("count written", count(MPI_INT64_T), words);
    eq("size", fsize(), words * 8);

    FILE *f = fopen(path, "rb");
    fseek(f, -8, SEEK_END);
    eq("last word, outside MPI", fread(&last, 8, 1, f) ? last : -1, words - 1);
    fclose(f);

    memset(data, 0xff, words * 8);
    MPI_Count bytes;
#if MPI_VERSION >= 4
    OK(MPI_File_read_at_all_c(fh, 0, data, words * 8, MPI_BYTE, &st));
#else
    OK(MPI_File_read_at_all(fh, 0, data, words, MPI_INT64_T, &st));
#endif
    MPI_Get_elements_x(&st, MPI_BYTE, &bytes);
    eq("bytes read", bytes, words * 8);
    for (long i = 0; i < words; i++)
        if (data[i] != i) eq("word", data[i], i);
    close_file();
}
