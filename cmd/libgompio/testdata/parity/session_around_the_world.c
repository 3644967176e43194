// Sessions come before MPI_Init and after MPI_Finalize. That call still finishes requests, and later
// files still give back their communicators, of which MPICH has about 2,000.
#define RANKS 1
#define main unused_main
#include "case.h"
#undef main

#ifdef OPEN_MPI
enum { FILES = 10 }; // It is slow to make a session's communicators.
#else
enum { FILES = 2100 };
#endif

void run(void) {}

static MPI_Session session_with_files(int files) {
    MPI_Session session;
    MPI_Group group;
    OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session));
    OK(MPI_Group_from_session_pset(session, "mpi://WORLD", &group));
    for (int i = 0; i < files && !bad; i++) {
        MPI_Comm comm;
        OK(MPI_Comm_create_from_group(group, "files", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm));
        OK(MPI_File_open(comm, path, RW, MPI_INFO_NULL, &fh));
        close_file();
        OK(MPI_Comm_free(&comm));
    }
    OK(MPI_Group_free(&group));
    return session;
}

int main(int argc, char **argv) {
    static char data[32 << 20], back[sizeof data];
    MPI_Request request;
    snprintf(path, sizeof path, "%s/case.dat", argv[1]);
    MPI_Session session = session_with_files(1);
    MPI_Init(&argc, &argv);
    OK(MPI_Session_finalize(&session));

    open_file(RW);
    OK(MPI_File_iwrite_at(fh, 0, data, sizeof data, MPI_BYTE, &request));
    OK(MPI_Request_free(&request));
    MPI_Finalize();
    eq("size after MPI_Finalize", slurp(back, sizeof back), sizeof data);

    session = session_with_files(FILES);
    OK(MPI_Session_finalize(&session));
    if (!bad) puts("ok");
    return bad != 0;
}
