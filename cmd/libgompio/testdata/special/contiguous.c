// Small and large contiguous transfers, of 8,388,908 bytes each way, and one sync.
#define RANKS 1
#include "case.h"

void run(void) {
    enum { LARGE = 4 << 20 };
    static char data[LARGE];
    MPI_Request request;
    open_file(RW);
    for (int i = 0; i < 3; i++) OK(MPI_File_write(fh, data, 100, MPI_BYTE, &st));
    OK(MPI_File_write_all(fh, data, LARGE, MPI_BYTE, &st));
    OK(MPI_File_iwrite(fh, data, LARGE, MPI_BYTE, &request)); OK(MPI_Wait(&request, &st));
    OK(MPI_File_sync(fh));
    OK(MPI_File_seek(fh, 0, MPI_SEEK_SET));
    for (int i = 0; i < 3; i++) OK(MPI_File_read(fh, data, 100, MPI_BYTE, &st));
    OK(MPI_File_read_all(fh, data, LARGE, MPI_BYTE, &st));
    OK(MPI_File_iread(fh, data, LARGE, MPI_BYTE, &request)); OK(MPI_Wait(&request, &st));
    close_file();
}
