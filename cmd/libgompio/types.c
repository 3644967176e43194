//go:build mpi

// Where decoded datatypes are kept, and the host's calls for taking a type apart.
#include "_cgo_export.h"

// Predefined types, by open addressing. Filled once, before the first file is open.
enum { BUCKET_BITS = 8, BUCKETS = 1 << BUCKET_BITS };
static struct {
    MPI_Datatype type;
    uintptr_t decoded;
} named[BUCKETS];

// A derived type carries its decoded form as an attribute, which dies with it.
static int keyval = MPI_KEYVAL_INVALID;

static unsigned bucket_of(MPI_Datatype type) {
    unsigned i = (uintptr_t) type * 0x9e3779b97f4a7c15u >> (64 - BUCKET_BITS);
    while (named[i].decoded && named[i].type != type) i = (i + 1) % BUCKETS;
    return i;
}

void remember_named(MPI_Datatype type, uintptr_t decoded) {
    unsigned i = bucket_of(type);
    named[i].type = type;
    named[i].decoded = decoded;
}

static int type_freed(MPI_Datatype type, int key, void *decoded, void *state) {
    (void) type, (void) key, (void) state;
    enter();
    gompioForget((uintptr_t) decoded);
    return MPI_SUCCESS;
}

void create_type_keyval(void) { PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, type_freed, &keyval, NULL); }

void remember_derived(MPI_Datatype type, uintptr_t decoded) { PMPI_Type_set_attr(type, keyval, (void *) decoded); }

bool is_null_type(MPI_Datatype type) { return !type || type == MPI_DATATYPE_NULL; }

// recall_type returns 0 for a type that has not been decoded.
uintptr_t recall_type(MPI_Datatype type) {
    uintptr_t decoded = named[bucket_of(type)].decoded;
    if (decoded || is_null_type(type)) return decoded;
    void *value;
    int found = 0;
    PMPI_Type_get_attr(type, keyval, &value, &found);
    return found ? (uintptr_t) value : 0;
}

// is_committed asks in the only way that MPI offers: by using the type on a communicator whose
// errors return.
bool is_committed(MPI_Datatype type, MPI_Comm quiet) {
    char nothing[2];
    return PMPI_Pack(nothing, 0, type, nothing + 1, 1, &(int){0}, quiet) == MPI_SUCCESS;
}

int get_envelope(MPI_Datatype type, type_envelope *e) {
#if LARGE_COUNTS
    return PMPI_Type_get_envelope_c(type, &e->integers, &e->addresses, &e->counts, &e->types, &e->combiner);
#else
    int integers = 0, addresses = 0, types = 0, combiner = 0;
    int code = PMPI_Type_get_envelope(type, &integers, &addresses, &types, &combiner);
    *e = (type_envelope){combiner, integers, addresses, 0, types};
    return code;
#endif
}

int get_contents(MPI_Datatype type, const type_envelope *e, int *integers, MPI_Aint *addresses, MPI_Count *counts,
                 MPI_Datatype *types) {
#if LARGE_COUNTS
    return PMPI_Type_get_contents_c(type, e->integers, e->addresses, e->counts, e->types, integers, addresses, counts,
                                    types);
#else
    (void) counts;
    return PMPI_Type_get_contents(type, e->integers, e->addresses, e->types, integers, addresses, types);
#endif
}

static bool is_derived(MPI_Datatype type) {
    type_envelope e;
    if (is_null_type(type) || named[bucket_of(type)].decoded || get_envelope(type, &e) != MPI_SUCCESS) return false;
    return e.types > 0 ? e.combiner != combiner_value_index : e.combiner == MPI_COMBINER_STRUCT;
}

void free_if_derived(MPI_Datatype type) {
    if (is_derived(type)) PMPI_Type_free(&type);
}

void free_all_derived(MPI_Datatype *types, size_t count) {
    for (size_t i = 0; i < count; i++) free_if_derived(types[i]);
}

// hold_type keeps a type alive after the user frees it. MPI_Type_dup would copy the type's whole
// description; an empty repetition only refers to it. Release the holder with free_if_derived.
MPI_Datatype hold_type(MPI_Datatype type) {
    if (is_derived(type)) PMPI_Type_contiguous(0, type, &type);
    return type;
}

// held_type returns a committed handle of the held type. Release it with free_if_derived.
MPI_Datatype held_type(MPI_Datatype holder) {
    if (!is_derived(holder)) return holder;
    MPI_Datatype type = MPI_DATATYPE_NULL;
    PMPI_Type_get_contents(holder, 1, 0, 1, &(int){0}, &(MPI_Aint){0}, &type);
    PMPI_Type_commit(&type);
    return type;
}
