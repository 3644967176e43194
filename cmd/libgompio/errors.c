//go:build mpi

// The error handlers of files.
#include <pthread.h>
#include <stdio.h>

#include "_cgo_export.h"
#include "find.h"
#include "guest.h"

// Recursive, because the host may run a handler's destructor, which is the user's code.
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

// The host makes and counts handler objects, but cannot call one for a file that it did not
// open. So the user's functions are noted here as the handlers are created.
typedef void fortran_function(int *file, int *code);
typedef void cxx_caller(int object_kind, MPI_File *file, int *code, MPI_File_errhandler_function *function);
typedef void stateful_function(MPI_File file, int code, void *state);

typedef struct user_handler {
    MPI_Errhandler handle;
    MPI_File_errhandler_function *c;
    cxx_caller *caller; // calls c, if that is a function of C++
    fortran_function *fortran;
    stateful_function *stateful;
    void *state;
    bool cxx;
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

static bool is_predefined(MPI_Errhandler handle) {
#ifdef MPIR_ERRORS_THROW_EXCEPTIONS
    if (handle == MPIR_ERRORS_THROW_EXCEPTIONS) return true; // The call returns, and MPICH's C++ binding throws.
#endif
    return handle == MPI_ERRORS_RETURN || is_fatal(handle);
}

#if defined OPEN_MPI && OMPI_MAJOR_VERSION < 5
// Open MPI's C++ binding makes its handlers through no MPI call, so the host checks and calls those.
PUBLIC __attribute__((weak)) int ompi_errhandler_invoke(MPI_Errhandler handle, void *object, int kind, int code, const char *call);

static bool host_can_call(MPI_Errhandler handle) {
    bool valid = NEXT(PMPI_File_set_errhandler)(MPI_FILE_NULL, handle) == MPI_SUCCESS;
    NEXT(PMPI_File_set_errhandler)(MPI_FILE_NULL, MPI_ERRORS_RETURN);
    return valid;
}

static void call_in_host(MPI_Errhandler handle, MPI_File fh, int code) {
    enum { FILE_KIND = 3 };
    ompi_errhandler_invoke(handle, fh, FILE_KIND, code, "gompio");
}
#else
static bool host_can_call(MPI_Errhandler handle) { return (void) handle, false; }
static void call_in_host(MPI_Errhandler handle, MPI_File fh, int code) { (void) handle, (void) fh, (void) code; }
#endif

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

void forget_default_handler(void) { default_handler = MPI_ERRORS_RETURN; }

static void abort_job(int code) {
    char text[MPI_MAX_ERROR_STRING] = "";
    int length, error_class = MPI_ERR_OTHER;
    if (!recall_message(code, text)) PMPI_Error_string(code, text, &length);
    PMPI_Error_class(code, &error_class);
    fprintf(stderr, "gompio: fatal error: %s\n", text);
    enter();
    gompioAbort(error_class ? error_class : MPI_ERR_OTHER);
}

// call_handler returns the code that the handler leaves.
static int call_handler(const user_handler *h, MPI_File fh, int code) {
    enum { CXX_FILE_KIND = 1 };
    if (h->caller) h->caller(CXX_FILE_KIND, &fh, &code, h->c);
    else if (h->c) h->c(&fh, &code, NULL);
    else if (h->fortran) h->fortran(&(int){file_number(fh)}, &code);
    else h->stateful(fh, code, h->state);
    // MPICH's C++ binding would call the handler again for a code, and gives the program none.
    return h->caller || h->cxx ? MPI_SUCCESS : code;
}

// invoke passes a code to the file's handler, or to MPI_FILE_NULL's if it is not open.
static int invoke(MPI_File fh, int code) {
    file_slot *slot = slot_of(fh);
    if (!slot) fh = MPI_FILE_NULL;
    pthread_mutex_lock(&lock);
    MPI_Errhandler handle = slot ? slot->handler : default_handler;
    user_handler *found = find_handler(handle), h = found ? *found : (user_handler){0};
    pthread_mutex_unlock(&lock);

    if (is_fatal(handle)) abort_job(code);
    if (!found && !is_predefined(handle)) call_in_host(handle, fh, code);
    int left = found ? call_handler(&h, fh, code) : code;
#ifdef OPEN_MPI
    left = code; // as in its own calls
#endif
    return left;
}

// raise_error returns the code for the call to return.
int raise_error(MPI_File fh, int code) { return code == MPI_SUCCESS ? code : invoke(fh, code); }

int refuse(MPI_File fh, int error_class, const char *call, const char *reason) {
    require_host();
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
    require_host();
    if (is_foreign(fh)) return NEXT(PMPI_File_set_errhandler)(fh, handle);
    MPI_Errhandler *place = handler_place(fh);
    if (!place) return refuse_handle("set_errhandler");
    pthread_mutex_lock(&lock);
    bool known = is_predefined(handle) || find_handler(handle) || host_can_call(handle);
    if (known) assign_handler(place, handle);
    pthread_mutex_unlock(&lock);
    return known ? MPI_SUCCESS : refuse(fh, MPI_ERR_ARG, "set_errhandler", "not an error handler for files");
}

EXPORT(int, File_get_errhandler, MPI_File fh, MPI_Errhandler *handle) {
    require_host();
    MPI_Errhandler *place = handler_place(fh);
    if (!place) return refuse_handle("get_errhandler");
    if (!handle) return refuse(fh, MPI_ERR_ARG, "get_errhandler", "the result pointer is null");
    pthread_mutex_lock(&lock);
    add_reference(*handle = *place);
    pthread_mutex_unlock(&lock);
    return MPI_SUCCESS;
}

EXPORT(int, File_call_errhandler, MPI_File fh, int code) {
    require_host();
    if (!handler_place(fh)) return refuse_handle("call_errhandler");
    invoke(fh, code);
    return MPI_SUCCESS;
}

EXPORT(int, File_create_errhandler, MPI_File_errhandler_function *function, MPI_Errhandler *handle) {
    int code = NEXT(PMPI_File_create_errhandler)(function, handle);
    return code ? code : note_handler((user_handler){.handle = *handle, .c = function});
}

#ifndef MPI_ABI_VERSION
// The Fortran bindings would create the handler in a way that hides it, or the code that it leaves.
static void create_fortran_handler(fortran_function *function, MPI_Fint *number, MPI_Fint *code) {
    MPI_Errhandler handle;
    int result = NEXT(PMPI_File_create_errhandler)((MPI_File_errhandler_function *) function, &handle);
    if (result == MPI_SUCCESS) {
        result = note_handler((user_handler){.handle = handle, .fortran = function});
        *number = PMPI_Errhandler_c2f(handle);
    }
    if (code) *code = result;
}

#define FORTRAN_NAME(name) PUBLIC __typeof__(create_fortran_handler) name __attribute__((alias("create_fortran_handler")));
FORTRAN_NAME(mpi_file_create_errhandler)
FORTRAN_NAME(mpi_file_create_errhandler_)
FORTRAN_NAME(mpi_file_create_errhandler__)
FORTRAN_NAME(MPI_FILE_CREATE_ERRHANDLER)
FORTRAN_NAME(pmpi_file_create_errhandler)
FORTRAN_NAME(pmpi_file_create_errhandler_)
FORTRAN_NAME(pmpi_file_create_errhandler__)
FORTRAN_NAME(PMPI_FILE_CREATE_ERRHANDLER)
#endif

#ifdef OPEN_MPI
FORTRAN_NAME(ompi_file_create_errhandler_f)
#else
// MPICH 5's bindings for C++ and Fortran 2008 create handlers through this extension.
PUBLIC int PMPIX_File_create_errhandler_x(stateful_function *function, void (*destructor)(void *), void *state,
                                          MPI_Errhandler *handle) {
    int code = NEXT(PMPIX_File_create_errhandler_x)(function, destructor, state, handle);
    bool from_cxx = strstr(library_of(function), "cxx");
    return code ? code : note_handler((user_handler){.handle = *handle, .stateful = function, .state = state, .cxx = from_cxx});
}

PUBLIC __typeof__(PMPIX_File_create_errhandler_x) MPIX_File_create_errhandler_x
    __attribute__((weak, alias("PMPIX_File_create_errhandler_x")));
#endif

#if defined MPICH && !defined MPI_ABI_VERSION
// The C++ binding of earlier releases, and Intel's, says afterwards that the function is not C's.
PUBLIC void MPII_Errhandler_set_cxx(MPI_Errhandler handle, cxx_caller *caller) {
    NEXT(MPII_Errhandler_set_cxx)(handle, caller);
    pthread_mutex_lock(&lock);
    user_handler *h = find_handler(handle);
    if (h) h->caller = caller;
    pthread_mutex_unlock(&lock);
}
#endif
