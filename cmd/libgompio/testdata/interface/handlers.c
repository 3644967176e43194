// Error handlers: the default on MPI_FILE_NULL, inheritance, and the user's functions.
#define RANKS 2
#include "case.h"

static int calls, last_class;
static MPI_File last_file;

static void note(MPI_File *file, int *code, ...) { calls++, last_file = *file, last_class = cls(*code); }

static void noted(MPI_File file, int class) {
    eq("calls", calls, 1);
    eq("file", last_file == file, 1);
    eq("class", last_class, class);
    calls = 0;
}

static void handler_is(MPI_File file, MPI_Errhandler want) {
    for (int i = 0; i < 10; i++) { // each result is a reference of its own
        MPI_Errhandler got;
        OK(MPI_File_get_errhandler(file, &got));
        eq("handler", got == want, 1);
        OK(MPI_Errhandler_free(&got));
    }
}

void run(void) {
    MPI_Errhandler handler, copy;
    handler_is(MPI_FILE_NULL, MPI_ERRORS_RETURN);
    OK(MPI_File_create_errhandler(note, &handler));
    OK(MPI_File_set_errhandler(MPI_FILE_NULL, handler));
    copy = handler;
    MPI_Errhandler_free(&copy);

    step = "default";
    eq("class", cls(MPI_File_open(WORLD, path, MPI_MODE_RDONLY, MPI_INFO_NULL, &fh)), MPI_ERR_NO_SUCH_FILE);
    noted(MPI_FILE_NULL, MPI_ERR_NO_SUCH_FILE);

    step = "inherited";
    open_file(RW);
    OK(MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN));
    handler_is(fh, handler);
    MPI_File_seek(fh, -1, MPI_SEEK_SET);
    noted(fh, MPI_ERR_ARG);
    OK(MPI_File_call_errhandler(fh, MPI_ERR_QUOTA));
    noted(fh, MPI_ERR_QUOTA);
    OK(MPI_File_call_errhandler(fh, MPI_SUCCESS));
    noted(fh, MPI_SUCCESS);
    MPI_File_set_errhandler(fh, MPI_ERRHANDLER_NULL);
    noted(fh, MPI_ERR_ARG);

    step = "replaced";
    OK(MPI_File_set_errhandler(fh, MPI_ERRORS_RETURN));
    eq("class", cls(MPI_File_seek(fh, -1, MPI_SEEK_SET)), MPI_ERR_ARG);
    eq("calls", calls, 0);
    close_file();
}
