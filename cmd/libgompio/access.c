//go:build mpi

// The read and write calls, generated from the table in library.h.
#include "_cgo_export.h"

static int access_file(MPI_File fh, const char *name, access_call *call, MPI_Status *status) {
    if (call->request) *call->request = MPI_REQUEST_NULL;
    OPEN_FILE(name);
    call->file = slot->object;
    call->decoded = recall_type(call->type);
    enter();
    int code = gompioAccess(call);
    fill_status(status, call->bytes);
    return code == MPI_SUCCESS ? code : raise_error(fh, code);
}

#define PARAMETER_HERE
#define PARAMETER_AT MPI_Offset offset,
#define PARAMETER_STATUS , MPI_Status *status
#define PARAMETER_REQUEST , MPI_Request *request
#define PARAMETER_BEGIN

#define FIELD_HERE
#define FIELD_AT .offset = offset,
#define FIELD_STATUS
#define FIELD_REQUEST .request = request,
#define FIELD_BEGIN

#define STATUS_STATUS status
#define STATUS_REQUEST NULL
#define STATUS_BEGIN NULL

#define DEFINE_ACCESS(symbol, count_type, name, buffer_type, where, finish)                        \
    EXPORT(int, symbol, MPI_File fh, PARAMETER_##where buffer_type buffer, count_type count,       \
           MPI_Datatype type PARAMETER_##finish) {                                                 \
        access_call call = {FIELD_##where FIELD_##finish .kind = call_##name, .handle = fh,        \
                            .buffer = (uintptr_t) buffer, .count = count, .type = type};           \
        return access_file(fh, #name, &call, STATUS_##finish);                                     \
    }

#define DEFINE_SMALL(name, ...) DEFINE_ACCESS(File_##name, int, name, __VA_ARGS__)
ACCESS_CALLS(DEFINE_SMALL)

#if LARGE_COUNTS
#define DEFINE_LARGE(name, ...) DEFINE_ACCESS(File_##name##_c, MPI_Count, name, __VA_ARGS__)
ACCESS_CALLS(DEFINE_LARGE)
#endif

#define DEFINE_END(name, buffer_type)                                                  \
    EXPORT(int, File_##name, MPI_File fh, buffer_type buffer, MPI_Status *status) {    \
        (void) buffer;                                                                 \
        return access_file(fh, #name, &(access_call){.kind = call_##name}, status);    \
    }
END_CALLS(DEFINE_END)
