// The host's datatypes, as the library knows them.
#ifndef GOMPIO_TYPES_H
#define GOMPIO_TYPES_H

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#pragma GCC visibility push(hidden)

// What MPI_Type_get_envelope tells.
typedef struct {
    MPI_Count combiner, integers, addresses, counts, types;
} envelope;

// A known_type is one constructor with its arguments. Host types that were built alike share one,
// so Go builds it only once.
typedef struct known_type known_type;
struct known_type {
    uintptr_t decoded; // the Go handle; 0 until Go has built the type
    bool dense;        // n instances are the n * size bytes from displacement 0, in order
    MPI_Count size, lower_bound, extent, true_extent; // as the host gives them

    envelope shape;
    MPI_Datatype predefined; // the handle of a type whose combiner is MPI_COMBINER_NAMED
    known_type **types;      // the four lists lie together, in this order
    MPI_Aint *addresses;
    MPI_Count *counts;
    int *integers;

    long references; // from attributes and from other known types
    long weight;     // an estimate of the bytes that it and its children keep alive
    uint64_t hash;
    known_type *same_bucket, *older, *last_parent;
};

#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
enum { pair_combiner = MPI_COMBINER_VALUE_INDEX };
#else
enum { pair_combiner = -1 };
#endif

// named.c
typedef struct {
    MPI_Datatype handle;
    const char *name;
} predefined_type;

const predefined_type *predefined_types(int *count);

// types.c. Any thread may call these, and none of them enters Go.

// find_type returns NULL unless type is committed and was used in an earlier call.
// The result is valid for as long as the type is.
const known_type *find_type(MPI_Datatype type);
// recall_type returns the Go handle of what find_type finds, or 0.
uintptr_t recall_type(MPI_Datatype type);
bool is_null_type(MPI_Datatype type);
void free_if_derived(MPI_Datatype type);
MPI_Datatype hold_type(MPI_Datatype type);
MPI_Datatype replace_holder(MPI_Datatype holder, MPI_Datatype type);
MPI_Datatype held_type(MPI_Datatype holder);

void create_type_keyval(void);
known_type *add_predefined(MPI_Datatype type);
void measure_type(MPI_Datatype type, known_type *known);
known_type *attached_type(MPI_Datatype type, bool *committed);
void attach_type(MPI_Datatype type, known_type *known, bool committed);
int read_envelope(MPI_Datatype type, envelope *shape);

// decode.c. One thread at a time may call these.
typedef enum { decode_ok, decode_null, decode_uncommitted, decode_invalid, decode_too_deep, decode_no_memory } decode_error;
typedef struct {
    known_type *type;
    decode_error error;
} decode_result;

// decode_type checks that the type is committed, if it is given a communicator whose errors return.
decode_result decode_type(MPI_Datatype type, bool check, MPI_Comm quiet, int max_depth);

// types_cache.c. One thread at a time may call these, but for release_known.
enum { IDLE_TYPE_BYTES = 16 << 20 };

known_type *new_known(const envelope *shape);
known_type *find_equal(known_type *known);
bool add_known(known_type *known);
void retain_known(known_type *known);
void release_known(known_type *known);
// remove_idle_types returns them as a list through `older`, for free_known_list.
known_type *remove_idle_types(void);
void free_known_list(known_type *list);

#pragma GCC visibility pop

extern long idle_type_bytes; // the weight of the known types that nothing refers to

#endif
