// Rank 0 writes a header alone, and then all write their data. Rank 1's first use of the file thus comes
// while rank 0's client holds unwritten bytes, at varying times before it writes more.
#define RANKS 2
#include <unistd.h>

#include "case.h"

void run(void) {
    enum { HEADER = 128, N = 1 << 20, ROUNDS = 40 };
    static char mine[N], got[N], want[N];
    for (int round = 0; round < ROUNDS; round++) {
        memset(mine, 2 * round + rank, N), memset(want, 2 * round + !rank, N);
        open_file(MPI_MODE_CREATE | MPI_MODE_WRONLY);
        if (rank == 0) OK(MPI_File_write_at(fh, 0, mine, HEADER, MPI_BYTE, &st));
        MPI_Barrier(WORLD);
        if (rank == 0) usleep(100 * (round % 40));
        OK(MPI_File_write_at(fh, HEADER + 1L * N * rank, mine, N, MPI_BYTE, &st));
        MPI_Barrier(WORLD); // A close would wake the other client.
        close_file();
        open_file(MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE);
        OK(MPI_File_read_at(fh, HEADER + 1L * N * !rank, got, N, MPI_BYTE, &st));
        same("the neighbour's data", got, N, want, N);
        close_file();
    }
}
