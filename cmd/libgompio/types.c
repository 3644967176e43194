//go:build mpi

// How a host's handle leads to its known type, and how a handle is kept alive.
#include "types.h"

// Predefined types, by open addressing. Filled before the first file is open.
enum { BUCKET_BITS = 8, BUCKETS = 1 << BUCKET_BITS };
static known_type *predefined[BUCKETS];

static known_type **bucket_of(MPI_Datatype type) {
    unsigned i = (uintptr_t) type * 0x9e3779b97f4a7c15u >> (64 - BUCKET_BITS);
    while (predefined[i] && predefined[i]->predefined != type) i = (i + 1) % BUCKETS;
    return &predefined[i];
}

// add_predefined asks the host nothing: one that is older than this build's headers aborts on a handle
// that it lacks. It returns NULL for a null handle.
known_type *add_predefined(MPI_Datatype type) {
    if (is_null_type(type)) return NULL;
    known_type **bucket = bucket_of(type);
    if (!*bucket && (*bucket = new_known(&(envelope){.combiner = MPI_COMBINER_NAMED}))) {
        (*bucket)->predefined = type;
        (*bucket)->references = 1;
    }
    return *bucket;
}

void measure_type(MPI_Datatype type, known_type *known) {
    MPI_Count true_lower_bound;
    PMPI_Type_size_x(type, &known->size);
    PMPI_Type_get_extent_x(type, &known->lower_bound, &known->extent);
    if (known->shape.combiner == pair_combiner) PMPI_Type_get_true_extent_x(type, &true_lower_bound, &known->true_extent);
}

// Any other type carries its known type as an attribute, whose lowest bit says that it is committed.
static int keyval = MPI_KEYVAL_INVALID;

static known_type *untagged(void *value) { return (known_type *) ((uintptr_t) value & ~(uintptr_t) 1); }

// type_freed takes no lock, because the host may hold its own.
static int type_freed(MPI_Datatype type, int key, void *value, void *state) {
    (void) type, (void) key, (void) state;
    release_known(untagged(value));
    return MPI_SUCCESS;
}

void create_type_keyval(void) { PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, type_freed, &keyval, NULL); }

void attach_type(MPI_Datatype type, known_type *known, bool committed) {
    retain_known(known);
    if (PMPI_Type_set_attr(type, keyval, (char *) known + committed) != MPI_SUCCESS) release_known(known);
}

known_type *attached_type(MPI_Datatype type, bool *committed) {
    known_type *known = *bucket_of(type);
    *committed = known != NULL;
    if (known || is_null_type(type)) return known;
    void *value;
    int found = 0;
    PMPI_Type_get_attr(type, keyval, &value, &found);
    if (!found) return NULL;
    *committed = (uintptr_t) value & 1;
    return untagged(value);
}

const known_type *find_type(MPI_Datatype type) {
    bool committed;
    const known_type *known = attached_type(type, &committed);
    return committed && __atomic_load_n(&known->decoded, __ATOMIC_ACQUIRE) ? known : NULL;
}

uintptr_t recall_type(MPI_Datatype type) {
    const known_type *known = find_type(type);
    return known ? known->decoded : 0;
}

bool is_null_type(MPI_Datatype type) { return !type || type == MPI_DATATYPE_NULL; }

// The large-count calls are weak references: a host may be older than the headers of this build.
int read_envelope(MPI_Datatype type, envelope *e) {
    int integers = 0, addresses = 0, types = 0, combiner = 0, code;
#if MPI_VERSION >= 4
    if (PMPI_Type_get_envelope_c) {
        code = PMPI_Type_get_envelope_c(type, &e->integers, &e->addresses, &e->counts, &e->types, &combiner);
        e->combiner = combiner;
        return code;
    }
#endif
    code = PMPI_Type_get_envelope(type, &integers, &addresses, &types, &combiner);
    *e = (envelope){combiner, integers, addresses, 0, types};
    return code;
}

static bool is_derived(MPI_Datatype type) {
    envelope e;
    if (is_null_type(type) || *bucket_of(type) || read_envelope(type, &e) != MPI_SUCCESS) return false;
    return e.types > 0 ? e.combiner != pair_combiner : e.combiner == MPI_COMBINER_STRUCT;
}

void free_if_derived(MPI_Datatype type) {
    if (is_derived(type)) PMPI_Type_free(&type);
}

// hold_type keeps a type alive after the user frees it. MPI_Type_dup would copy the type's whole
// description; an empty repetition only refers to it. Release the holder with free_if_derived.
MPI_Datatype hold_type(MPI_Datatype type) {
    if (is_derived(type)) PMPI_Type_contiguous(0, type, &type);
    return type;
}

MPI_Datatype replace_holder(MPI_Datatype holder, MPI_Datatype type) {
    MPI_Datatype next = hold_type(type);
    free_if_derived(holder);
    return next;
}

// held_type returns a committed handle of the held type. Release it with free_if_derived.
MPI_Datatype held_type(MPI_Datatype holder) {
    if (!is_derived(holder)) return holder;
    MPI_Datatype type = MPI_DATATYPE_NULL;
    PMPI_Type_get_contents(holder, 1, 0, 1, &(int){0}, &(MPI_Aint){0}, &type);
    PMPI_Type_commit(&type);
    return type;
}
