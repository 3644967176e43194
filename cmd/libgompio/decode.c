//go:build mpi

// Takes a host's datatype apart into known types. The walk keeps its own stack, since the
// application's may be small.
#include <dlfcn.h>

#include "types.h"

// A type with at most this many arguments, and no child to take apart, is cheaper to read again
// than to mark with an attribute.
enum { FEW_ARGUMENTS = 32 };

// A frame is a type whose children are being taken apart.
typedef struct frame {
    struct frame *parent;
    MPI_Datatype handle; // null for the root, which is the caller's
    known_type *known;
    MPI_Count done; // the children before this one are in known->types, and their handles are given back
    bool costly;
    MPI_Datatype children[];
} frame;

// Open MPI's MPI_Type_get_contents copies each child with its whole description, so a type that names
// a child twice at every level would take exponential time. The function beneath it lends the
// children themselves. Its signature holds from version 1 until the large-count calls came.
typedef int lend_function(MPI_Datatype type, int which, int *integers_count, int *integers, int *addresses_count,
                          MPI_Aint *addresses, int *types_count, MPI_Datatype *types, int *combiner);

static lend_function *lender(void) {
    static lend_function *lend;
    static bool sought;
    if (!sought && !dlsym(RTLD_DEFAULT, "PMPI_Type_get_contents_c")) lend = dlsym(RTLD_DEFAULT, "ompi_datatype_get_args");
    sought = true;
    return lend;
}

static void give_back(MPI_Datatype child) {
    if (!lender()) free_if_derived(child);
}

static int read_contents(MPI_Datatype type, known_type *k, MPI_Datatype *children) {
    const envelope *e = &k->shape;
    if (lender())
        return lender()(type, 1, &(int){e->integers}, k->integers, &(int){e->addresses}, k->addresses,
                        &(int){e->types}, children, NULL);
#if MPI_VERSION >= 4
    if (PMPI_Type_get_contents_c)
        return PMPI_Type_get_contents_c(type, e->integers, e->addresses, e->counts, e->types, k->integers,
                                        k->addresses, k->counts, children);
#endif
    return PMPI_Type_get_contents(type, e->integers, e->addresses, e->types, k->integers, k->addresses, children);
}

static decode_error push(frame **top, MPI_Datatype type) {
    envelope e;
    if (read_envelope(type, &e) != MPI_SUCCESS) return decode_invalid;
    frame *f = malloc(sizeof *f + (e.types + 1) * sizeof *f->children);
    known_type *known = f ? new_known(&e) : NULL;
    if (!known || (e.combiner != MPI_COMBINER_NAMED && read_contents(type, known, f->children) != MPI_SUCCESS)) {
        decode_error error = known ? decode_invalid : decode_no_memory;
        free(f), free(known);
        return error;
    }
    if (e.combiner == MPI_COMBINER_NAMED) known->predefined = type;
    measure_type(type, known);
    f->parent = *top, f->handle = MPI_DATATYPE_NULL, f->known = known, f->done = 0;
    f->costly = e.integers + e.addresses + e.counts > FEW_ARGUMENTS;
    *top = f;
    return decode_ok;
}

// pop releases all that the top frame still owns.
static void pop(frame **top) {
    frame *f = *top;
    if (f->known) {
        for (MPI_Count i = 0; i < f->done; i++) release_known(f->known->types[i]);
        for (MPI_Count i = f->done; i < f->known->shape.types; i++) give_back(f->children[i]);
        free(f->known);
    }
    give_back(f->handle);
    *top = f->parent;
    free(f);
}

static void take_child(frame *f, known_type *child) {
    retain_known(child);
    f->known->types[f->done++] = child;
}

// descend takes the next child of the top frame if it is known, or else pushes a frame for it.
static decode_error descend(frame **top, int *depth, int max_depth) {
    frame *f = *top;
    MPI_Datatype *child = &f->children[f->done];
    known_type *known = attached_type(*child, &(bool){0});
    if (known) {
        take_child(f, known);
        give_back(*child);
        return decode_ok;
    }
    if (++*depth > max_depth) return decode_too_deep;
    decode_error error = push(top, *child);
    if (error) return error;
    (*top)->handle = *child;
    *child = MPI_DATATYPE_NULL;
    f->costly = true;
    return decode_ok;
}

// finish returns the one known type that equals the frame's, or NULL for lack of memory.
static known_type *finish(frame *f) {
    known_type *known = find_equal(f->known);
    if (!known) {
        if (!add_known(f->known)) return NULL;
        known = f->known, f->known = NULL;
    }
    if (f->costly && !is_null_type(f->handle)) attach_type(f->handle, known, false);
    return known;
}

static decode_result walk(MPI_Datatype root, int max_depth) {
    frame *top = NULL;
    known_type *known = NULL;
    decode_error error = push(&top, root);
    for (int depth = 1; top && !error;) {
        if (top->done < top->known->shape.types) {
            error = descend(&top, &depth, max_depth);
        } else if ((known = finish(top))) {
            pop(&top), depth--;
            if (top) take_child(top, known);
        } else {
            error = decode_no_memory;
        }
    }
    while (top) pop(&top);
    return (decode_result){known, error};
}

// is_committed asks in the only way that MPI offers: by using the type.
static bool is_committed(MPI_Datatype type, MPI_Comm quiet) {
    char nothing[2] = {0};
    return PMPI_Pack(nothing, 0, type, nothing + 1, 1, &(int){0}, quiet) == MPI_SUCCESS;
}

decode_result decode_type(MPI_Datatype type, bool check, MPI_Comm quiet, int max_depth) {
    if (is_null_type(type)) return (decode_result){.error = decode_null};
    bool committed;
    decode_result result = {.type = attached_type(type, &committed)};
    if (committed) return result;
    if (check && !is_committed(type, quiet)) return (decode_result){.error = decode_uncommitted};
    if (!result.type) result = walk(type, max_depth);
    if (!result.error) attach_type(type, result.type, check);
    return result;
}
