// MPI_ERRORS_ARE_FATAL on a file ends the job with gompio's message.
#define RANKS 2
#include "case.h"

void run(void) {
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_File_open(WORLD, path, MPI_MODE_RDONLY, MPI_INFO_NULL, &fh);
}
