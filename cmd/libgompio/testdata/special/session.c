// A program of MPI sessions never calls MPI_Init, and has no MPI_COMM_WORLD.
#include <mpi.h>
#include <string.h>

int main(int argc, char **argv) {
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_File file;
    MPI_Request request;
    int rank;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_rank(comm, &rank);
    char text[MPI_MAX_ERROR_STRING];
    MPI_Error_string(MPI_File_open(comm, "no-such-file", MPI_MODE_RDONLY, MPI_INFO_NULL, &file), text, &(int){0});
    if (!strstr(text, "no-such-file")) return 1;
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_File_open(comm, argv[1], MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    int data[500];
    for (int i = 0; i < 500; i++) data[i] = 500 * rank + i;
    MPI_File_iwrite_at_all(file, sizeof data * rank, data, 500, MPI_INT, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    return MPI_Session_finalize(&session);
}
