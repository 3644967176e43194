//go:build mpi

// Error codes that carry gompio's messages, and the error handlers of files.
#include <pthread.h>
#include <stdio.h>

#include "_cgo_export.h"

// Recursive, because the host may run a handler's destructor, which is the user's code.
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

// Hosts allow few error codes and free none, so each class reuses a ring of them.
enum { CLASSES = 128, RING = 16 };
static struct {
    int codes[RING];
    unsigned next;
} rings[CLASSES];

// error_code returns a code of that class for which MPI_Error_string gives message.
int error_code(int error_class, const char *message) {
    int finalized;
    PMPI_Finalized(&finalized);
    if (error_class >= CLASSES || finalized) return error_class;
    char text[MPI_MAX_ERROR_STRING];
    snprintf(text, sizeof text, "%s", message);
    pthread_mutex_lock(&lock);
    int *code = &rings[error_class].codes[rings[error_class].next++ % RING];
    if (!*code && PMPI_Add_error_code(error_class, code) != MPI_SUCCESS) *code = 0;
    int result = *code && PMPI_Add_error_string(*code, text) == MPI_SUCCESS ? *code : error_class;
    pthread_mutex_unlock(&lock);
    return result;
}

// The host makes and counts handler objects, but cannot call one for a file that it did not
// open. So the user's functions are noted here as the handlers are created.
typedef void fortran_function(MPI_Fint *file, MPI_Fint *code);
typedef void stateful_function(MPI_File file, int code, void *state);

typedef struct user_handler {
    MPI_Errhandler handle;
    MPI_File_errhandler_function *c;
    fortran_function *fortran;
    stateful_function *stateful;
    void *state;
    struct user_handler *next;
} user_handler;

static user_handler *user_handlers;
static MPI_Errhandler default_handler = MPI_ERRORS_RETURN;

static user_handler *find_handler(MPI_Errhandler handle) {
    user_handler *h = user_handlers;
    while (h && h->handle != handle) h = h->next;
    return h;
}

// note_handler replaces the entry of a freed handler whose handle the host has reused.
static int note_handler(user_handler noted) {
    pthread_mutex_lock(&lock);
    user_handler *h = find_handler(noted.handle);
    if (!h && (h = malloc(sizeof *h))) {
        h->next = user_handlers;
        user_handlers = h;
    }
    if (h) {
        noted.next = h->next;
        *h = noted;
    }
    pthread_mutex_unlock(&lock);
    return h ? MPI_SUCCESS : MPI_ERR_NO_MEM;
}

static bool is_fatal(MPI_Errhandler handle) {
#ifdef MPI_ERRORS_ABORT
    if (handle == MPI_ERRORS_ABORT) return true;
#endif
    return handle == MPI_ERRORS_ARE_FATAL;
}

static bool is_predefined(MPI_Errhandler handle) { return handle == MPI_ERRORS_RETURN || is_fatal(handle); }

// add_reference takes a reference to a handler. MPI has no call for that, but getting the
// handler of the host's MPI_FILE_NULL has the effect.
static void add_reference(MPI_Errhandler handle) {
    NEXT(PMPI_File_set_errhandler)(MPI_FILE_NULL, handle);
    NEXT(PMPI_File_get_errhandler)(MPI_FILE_NULL, &handle);
    NEXT(PMPI_File_set_errhandler)(MPI_FILE_NULL, MPI_ERRORS_RETURN);
}

static void assign_handler(MPI_Errhandler *place, MPI_Errhandler handle) {
    MPI_Errhandler old = *place;
    if (!is_predefined(handle)) add_reference(handle);
    *place = handle;
    if (!is_predefined(old)) PMPI_Errhandler_free(&old);
}

void inherit_handler(file_slot *slot) {
    pthread_mutex_lock(&lock);
    slot->handler = MPI_ERRORS_RETURN;
    assign_handler(&slot->handler, default_handler);
    pthread_mutex_unlock(&lock);
}

void drop_handler(file_slot *slot) {
    pthread_mutex_lock(&lock);
    assign_handler(&slot->handler, MPI_ERRORS_RETURN);
    pthread_mutex_unlock(&lock);
}

static void abort_job(int code) {
    char text[MPI_MAX_ERROR_STRING] = "";
    int length, error_class = MPI_ERR_OTHER;
    PMPI_Error_string(code, text, &length);
    PMPI_Error_class(code, &error_class);
    fprintf(stderr, "gompio: fatal error: %s\n", text);
    gompioAbort(error_class ? error_class : MPI_ERR_OTHER);
}

// raise_error passes a failure to the file's handler, or to MPI_FILE_NULL's if it is not open.
int raise_error(MPI_File fh, int code) {
    if (code == MPI_SUCCESS) return code;
    file_slot *slot = slot_of(fh);
    if (!slot) fh = MPI_FILE_NULL;
    pthread_mutex_lock(&lock);
    MPI_Errhandler handle = slot ? slot->handler : default_handler;
    user_handler *found = find_handler(handle), h = found ? *found : (user_handler){0};
    pthread_mutex_unlock(&lock);

    int argument = code;
    if (is_fatal(handle)) abort_job(code);
    if (h.c) h.c(&fh, &argument, NULL);
    if (h.fortran) h.fortran(&(MPI_Fint){PMPI_File_c2f(fh)}, &(MPI_Fint){code});
    if (h.stateful) h.stateful(fh, code, h.state);
    return code;
}

int refuse(MPI_File fh, int error_class, const char *call, const char *reason) {
    char text[MPI_MAX_ERROR_STRING];
    snprintf(text, sizeof text, "%s: %s", call, reason);
    return raise_error(fh, error_code(error_class, text));
}

int refuse_handle(const char *call) {
    return refuse(MPI_FILE_NULL, MPI_ERR_FILE, call, "the file handle is null, closed or invalid");
}

static MPI_Errhandler *handler_place(MPI_File fh) {
    if (fh == MPI_FILE_NULL) return &default_handler;
    file_slot *slot = slot_of(fh);
    return slot ? &slot->handler : NULL;
}

EXPORT(int, File_set_errhandler, MPI_File fh, MPI_Errhandler handle) {
    if (is_foreign(fh)) return NEXT(PMPI_File_set_errhandler)(fh, handle);
    MPI_Errhandler *place = handler_place(fh);
    if (!place) return refuse_handle("set_errhandler");
    pthread_mutex_lock(&lock);
    bool known = is_predefined(handle) || find_handler(handle);
    if (known) assign_handler(place, handle);
    pthread_mutex_unlock(&lock);
    return known ? MPI_SUCCESS : refuse(fh, MPI_ERR_ARG, "set_errhandler", "not an error handler for files");
}

EXPORT(int, File_get_errhandler, MPI_File fh, MPI_Errhandler *handle) {
    MPI_Errhandler *place = handler_place(fh);
    if (!place) return refuse_handle("get_errhandler");
    if (!handle) return refuse(fh, MPI_ERR_ARG, "get_errhandler", "the result pointer is null");
    pthread_mutex_lock(&lock);
    add_reference(*handle = *place);
    pthread_mutex_unlock(&lock);
    return MPI_SUCCESS;
}

EXPORT(int, File_call_errhandler, MPI_File fh, int code) {
    if (!handler_place(fh)) return refuse_handle("call_errhandler");
    raise_error(fh, code);
    return MPI_SUCCESS;
}

EXPORT(int, File_create_errhandler, MPI_File_errhandler_function *function, MPI_Errhandler *handle) {
    int code = NEXT(PMPI_File_create_errhandler)(function, handle);
    return code ? code : note_handler((user_handler){.handle = *handle, .c = function});
}

#ifdef OPEN_MPI
// Open MPI's Fortran bindings create handlers without passing through the C function.
PUBLIC void ompi_file_create_errhandler_f(fortran_function *function, MPI_Fint *number, MPI_Fint *code) {
    MPI_Errhandler handle;
    int result = NEXT(PMPI_File_create_errhandler)((MPI_File_errhandler_function *) function, &handle);
    if (result == MPI_SUCCESS) {
        result = note_handler((user_handler){.handle = handle, .fortran = function});
        *number = PMPI_Errhandler_c2f(handle);
    }
    if (code) *code = result;
}

#define FORTRAN_NAME(name) \
    PUBLIC __typeof__(ompi_file_create_errhandler_f) name __attribute__((alias("ompi_file_create_errhandler_f")));
FORTRAN_NAME(mpi_file_create_errhandler)
FORTRAN_NAME(mpi_file_create_errhandler_)
FORTRAN_NAME(mpi_file_create_errhandler__)
FORTRAN_NAME(MPI_FILE_CREATE_ERRHANDLER)
FORTRAN_NAME(pmpi_file_create_errhandler)
FORTRAN_NAME(pmpi_file_create_errhandler_)
FORTRAN_NAME(pmpi_file_create_errhandler__)
FORTRAN_NAME(PMPI_FILE_CREATE_ERRHANDLER)
#else
// MPICH's Fortran bindings create handlers through this extension.
PUBLIC int PMPIX_File_create_errhandler_x(stateful_function *function, void (*destructor)(void *), void *state,
                                          MPI_Errhandler *handle) {
    int code = NEXT(PMPIX_File_create_errhandler_x)(function, destructor, state, handle);
    return code ? code : note_handler((user_handler){.handle = *handle, .stateful = function, .state = state});
}

PUBLIC __typeof__(PMPIX_File_create_errhandler_x) MPIX_File_create_errhandler_x
    __attribute__((weak, alias("PMPIX_File_create_errhandler_x")));
#endif
