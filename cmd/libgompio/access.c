//go:build mpi

// The read and write calls, generated from the table in library.h.
#include "_cgo_export.h"

static int access_file(file_slot *slot, access_call *call) {
    const known_type *type = find_type(call->type);
    bool lacks_request = call->nonblocking && !call->request;
    if (!lacks_request && access_directly(slot, call, type)) return MPI_SUCCESS;
    call->file = slot->object;
    call->decoded = type ? type->decoded : 0;
    call->device_runtimes = loaded_runtimes();
    enter_file(slot);
    int code = gompioAccess(call);
    if (call->descriptor) __atomic_store_n(&call->descriptor->known, true, __ATOMIC_RELEASE);
    return code;
}

static int access_with_status(MPI_File fh, const char *name, access_call *call, MPI_Status *status) {
    OPEN_FILE(name);
    int code = access_file(slot, call);
    fill_status(status, call->bytes);
    return code == MPI_SUCCESS ? code : raise_error(fh, code);
}

static int access_with_request(MPI_File fh, const char *name, access_call *call, MPI_Request *request) {
    enter();
    if (request) *request = MPI_REQUEST_NULL;
    OPEN_FILE(name);
    call->nonblocking = true;
    call->has_handle = request;
    io_request *r = call->request = request ? new_request(fh) : NULL;
    int code = access_file(slot, call);
    if (code != MPI_SUCCESS) {
        if (r) discard_request(r);
        return raise_error(fh, code);
    }
    r->bytes = call->bytes;
    publish_request(r, request);
    return MPI_SUCCESS;
}

#define PARAMETER_HERE
#define PARAMETER_AT MPI_Offset offset,
#define PARAMETER_STATUS , MPI_Status *status
#define PARAMETER_REQUEST , MPI_Request *request
#define PARAMETER_BEGIN

#define FIELD_HERE
#define FIELD_AT .offset = offset,

#define ACCESS_STATUS(...) access_with_status(__VA_ARGS__, status)
#define ACCESS_REQUEST(...) access_with_request(__VA_ARGS__, request)
#define ACCESS_BEGIN(...) access_with_status(__VA_ARGS__, NULL)

#define DEFINE_ACCESS(symbol, count_type, name, buffer_type, where, finish)                                      \
    EXPORT(int, symbol, MPI_File fh, PARAMETER_##where buffer_type buffer, count_type count,                     \
           MPI_Datatype type PARAMETER_##finish) {                                                               \
        access_call call = {FIELD_##where .kind = call_##name, .buffer = (uintptr_t) buffer, .count = count, .type = type}; \
        return ACCESS_##finish(fh, #name, &call);                                                                \
    }

#define DEFINE_SMALL(name, ...) DEFINE_ACCESS(File_##name, int, name, __VA_ARGS__)
ACCESS_CALLS(DEFINE_SMALL)

#define DEFINE_LARGE(name, ...) DEFINE_ACCESS(File_##name##_c, MPI_Count, name, __VA_ARGS__)
ACCESS_CALLS(DEFINE_LARGE)

#define DEFINE_END(name, buffer_type)                                                      \
    EXPORT(int, File_##name, MPI_File fh, buffer_type buffer, MPI_Status *status) {        \
        (void) buffer;                                                                     \
        return access_with_status(fh, #name, &(access_call){.kind = call_##name}, status); \
    }
END_CALLS(DEFINE_END)
