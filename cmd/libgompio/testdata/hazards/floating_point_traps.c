// Numerical codes trap floating-point exceptions (gfortran -ffpe-trap), or test their flags at the end.
// File calls raise none, and leave the modes as they were.
#define _GNU_SOURCE
#define RANKS 2
#include <fenv.h>

#include "case.h"

enum { SERIOUS = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW };

static void work(void) {
    enum { N = 1 << 16 };
    static int data[N], back[N];
    MPI_Request request;
    open_file(RW);
    for (int n = 0; n <= N; n = n ? 4 * n : 1) {
        for (int i = 0; i < n; i++) data[i] = i + n;
        view(4 * rank, MPI_INT, resized(MPI_INT, 0, 8));
        OK(MPI_File_write_at(fh, 0, data, n, MPI_INT, &st));
        OK(MPI_File_write_at_all(fh, 0, data, n, MPI_INT, &st));
        OK(MPI_File_iread_at_all(fh, 0, back, n, MPI_INT, &request));
        for (int finished = 0; !finished;) OK(MPI_Test(&request, &finished, &st));
        same_ints("read", back, data, n);
    }
    // Each new type leaves garbage, so the collector runs too.
    for (int n = N; n > N - 40; n--) {
        MPI_Datatype blocks;
        for (int i = 0; i < n; i++) data[i] = 3 * i + i % 2;
        MPI_Type_create_indexed_block(n, 1, data, MPI_INT, &blocks);
        view(0, MPI_INT, blocks = done(blocks));
        MPI_Type_free(&blocks);
    }
    close_file();
}

void run(void) {
    feclearexcept(SERIOUS);
    fesetround(FE_UPWARD);
    feenableexcept(SERIOUS);
    work();
    eq("flags", fetestexcept(SERIOUS), 0);
    eq("rounding", fegetround(), FE_UPWARD);
    fedisableexcept(SERIOUS);
}
