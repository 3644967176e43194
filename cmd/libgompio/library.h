// What the C and Go halves of libgompio share. C owns handles, statuses and error handlers;
// Go checks arguments and calls mpiio.
#ifndef GOMPIO_LIBRARY_H
#define GOMPIO_LIBRARY_H

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include "device.h"
#include "requests.h"

#include "types.h"

#define PUBLIC __attribute__((visibility("default")))
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

// EXPORT begins the definition of PMPI_name, with MPI_name as its alias.
#define EXPORT(result, name, ...)                                                   \
    PUBLIC result MPI_##name(__VA_ARGS__) __attribute__((weak, alias("PMPI_" #name))); \
    PUBLIC result PMPI_##name(__VA_ARGS__)

#define LIST(...) , ##__VA_ARGS__

// WRAP defines both names of one of the host's functions. Each goes on, as `next`, to the next
// definition of the same name, so that a profiler still sees the call.
#define WRAP_AS(symbol, parameters, ...)                 \
    PUBLIC int symbol parameters {                       \
        __typeof__(&symbol) next = NEXT(symbol);         \
        __VA_ARGS__;                                     \
    }
#define WRAP(name, ...) WRAP_AS(MPI_##name, __VA_ARGS__) WRAP_AS(PMPI_##name, __VA_ARGS__)

#pragma GCC visibility push(hidden)

// The data access calls, each with its shape: whether it takes an offset, and how it finishes.
#define ACCESS_CALLS_OF(X, verb, buffer)                 \
    X(verb, buffer, HERE, STATUS)                        \
    X(verb##_all, buffer, HERE, STATUS)                  \
    X(verb##_shared, buffer, HERE, STATUS)               \
    X(verb##_ordered, buffer, HERE, STATUS)              \
    X(verb##_at, buffer, AT, STATUS)                     \
    X(verb##_at_all, buffer, AT, STATUS)                 \
    X(i##verb, buffer, HERE, REQUEST)                    \
    X(i##verb##_all, buffer, HERE, REQUEST)              \
    X(i##verb##_shared, buffer, HERE, REQUEST)           \
    X(i##verb##_at, buffer, AT, REQUEST)                 \
    X(i##verb##_at_all, buffer, AT, REQUEST)             \
    X(verb##_all_begin, buffer, HERE, BEGIN)             \
    X(verb##_ordered_begin, buffer, HERE, BEGIN)         \
    X(verb##_at_all_begin, buffer, AT, BEGIN)
#define ACCESS_CALLS(X) ACCESS_CALLS_OF(X, read, void *) ACCESS_CALLS_OF(X, write, const void *)

#define END_CALLS_OF(X, verb, buffer) \
    X(verb##_all_end, buffer) X(verb##_ordered_end, buffer) X(verb##_at_all_end, buffer)
#define END_CALLS(X) END_CALLS_OF(X, read, void *) END_CALLS_OF(X, write, const void *)

#define CALL_CONSTANT(name, ...) call_##name,
enum { ACCESS_CALLS(CALL_CONSTANT) END_CALLS(CALL_CONSTANT) call_kinds };

// A descriptor is mpiio's, fetched on first need. A limit is 0 where it does not hold.
typedef struct {
    bool known;
    int fd;
    int64_t displacement, etype_size, read_limit, write_limit;
    // Between calls into Go, C may keep the rank's file pointer, unless threads could share it.
    bool lends_pointer;
    enum { pointer_unknown, pointer_known, pointer_moved } pointer_state;
    MPI_Offset pointer;
} descriptor;

// The arguments of one data access call, and its byte count.
typedef struct {
    int kind;
    uintptr_t file;
    MPI_Offset offset;
    uintptr_t buffer; // an empty one may hold a number that Go would not accept as a pointer
    MPI_Count count;
    MPI_Datatype type;
    uintptr_t decoded; // the Go handle of type, or 0 if it has none yet
    bool nonblocking, has_handle;
    io_request *request; // NULL if there is no handle to fill, or the host has no request
    descriptor *descriptor; // for Go to fill in, or NULL
    int device_runtimes;
    MPI_Count bytes;
} access_call;

// handles.c
typedef struct {
    int number;       // the Fortran handle; 0 while the slot is free
    int generation;   // tells a closed handle from the slot's next tenant
    uintptr_t object; // the Go handle
    MPI_Errhandler handler;
    descriptor descriptor;
} file_slot;

file_slot *reserve_slot(void);
void release_slot(file_slot *slot);
MPI_File handle_of(const file_slot *slot);
file_slot *slot_of(MPI_File handle);
bool is_foreign(MPI_File handle);

// direct.c
bool access_directly(file_slot *slot, access_call *call, const known_type *type);
bool seek_directly(file_slot *slot, MPI_Offset offset, int whence);
void hand_back_pointer(file_slot *slot);

// errors.c
int error_code(int error_class, const char *message);
int raise_error(MPI_File handle, int code);
int refuse(MPI_File handle, int error_class, const char *call, const char *reason);
int refuse_handle(const char *call);
void inherit_handler(file_slot *slot);
void drop_handler(file_slot *slot);

// communicators.c
bool is_intracommunicator(MPI_Comm comm);
uintptr_t recall_communicator(MPI_Comm comm);
void create_communicator_keyval(void);
void remember_communicator(MPI_Comm comm, uintptr_t object);
bool may_outlive(MPI_Comm comm);

// session.c
extern bool set_up; // since MPI last started
bool uses_sessions(void);

// control.c
bool is_null_info(MPI_Info info);
bool get_info_entry(MPI_Info info, int index, char *key, char *value);
enum { displacement_current = MPI_DISPLACEMENT_CURRENT };

// datarep.c
typedef struct {
    void *read, *write; // conversion functions, or NULL
    MPI_Datarep_extent_function *extent;
    uintptr_t state; // the user's pointer, which need not be an address
    bool large; // the conversion functions take an MPI_Count
    bool fortran; // the functions are Fortran subroutines
} user_datarep;

uintptr_t retain_type(MPI_Datatype type);
void release_type(uintptr_t retained);
int call_conversion(const user_datarep *rep, bool reading, char *memory, uintptr_t retained, MPI_Count count,
                    char *file, MPI_Offset position);
int call_extent(const user_datarep *rep, MPI_Datatype type, MPI_Aint *extent);

// guest.c
extern THREAD_LOCAL bool thread_prepared;
void prepare_thread(void);
bool on_application_thread(void);
void *next_symbol(void **cache, const char *name);

// enter precedes every call into Go.
static inline void enter(void) {
    if (__builtin_expect(!thread_prepared, 0)) prepare_thread();
}

// enter_file precedes a call into Go about an open file.
static inline void enter_file(file_slot *slot) {
    enter();
    if (slot->descriptor.pointer_state != pointer_unknown) hand_back_pointer(slot);
}

// NEXT is the definition of a function that this library hides.
#define NEXT(name) ({ static void *cache; (__typeof__(&name)) next_symbol(&cache, #name); })

// OPEN_FILE declares slot for the handle fh, or returns MPI_ERR_FILE.
#define OPEN_FILE(call)             \
    file_slot *slot = slot_of(fh); \
    if (!slot) return refuse_handle(call)

#pragma GCC visibility pop
#endif
