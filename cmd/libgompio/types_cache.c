//go:build mpi

// The set of known types. One that nothing refers to stays for a while, because libraries such as
// HDF5 make and free equal types for every call.
#include <string.h>

#include "types.h"

// TYPE_WEIGHT stands for Go's share of a type, and bounds the number of idle ones.
enum { TYPE_WEIGHT = 4096, FIRST_BUCKETS = 256 };

long idle_type_bytes;
static known_type **buckets, *newest;
static size_t bucket_count, known_count;

// list_words counts the 8-byte words of the lists, with one to spare: hosts refuse null lists.
static size_t list_words(const envelope *e) { return e->types + e->addresses + e->counts + e->integers / 2 + 1; }

known_type *new_known(const envelope *e) {
    known_type *known = malloc(sizeof *known + 8 * list_words(e));
    if (!known) return NULL;
    *known = (known_type){.shape = *e, .types = (known_type **) (known + 1)};
    known->addresses = (MPI_Aint *) (known->types + e->types);
    known->counts = (MPI_Count *) (known->addresses + e->addresses);
    known->integers = (int *) (known->counts + e->counts);
    memset(known->types + list_words(e) - 1, 0, 8);
    return known;
}

static uint64_t mix(uint64_t hash, uint64_t word) {
    __uint128_t product = (__uint128_t) (hash ^ word) * 0x9e3779b97f4a7c15u;
    return (uint64_t) product ^ (uint64_t) (product >> 64);
}

static uint64_t hash_of(const known_type *known) {
    typedef uint64_t __attribute__((may_alias)) word;
    const word *next = (const word *) known->types, *end = next + list_words(&known->shape);
    uint64_t a = known->shape.combiner, b = (uintptr_t) known->predefined, c = 1, d = 2;
    for (; end - next >= 4; next += 4) a = mix(a, next[0]), b = mix(b, next[1]), c = mix(c, next[2]), d = mix(d, next[3]);
    for (; next < end; next++) a = mix(a, *next);
    return mix(mix(mix(mix(0, a), b), c), d);
}

// find_equal also sets the hash, for add_known. Equal children are the same child by now.
known_type *find_equal(known_type *known) {
    known->hash = hash_of(known);
    known_type *other = buckets ? buckets[known->hash & (bucket_count - 1)] : NULL;
    for (; other; other = other->same_bucket)
        if (other->hash == known->hash && other->predefined == known->predefined &&
            !memcmp(&other->shape, &known->shape, sizeof known->shape) &&
            !memcmp(other->types, known->types, 8 * list_words(&known->shape)))
            break;
    return other;
}

static void link_bucket(known_type *known) {
    known_type **bucket = &buckets[known->hash & (bucket_count - 1)];
    known->same_bucket = *bucket;
    *bucket = known;
}

static bool grow(void) {
    size_t count = buckets ? 2 * bucket_count : FIRST_BUCKETS;
    known_type **larger = calloc(count, sizeof *larger);
    if (!larger) return false;
    free(buckets);
    buckets = larger, bucket_count = count;
    for (known_type *known = newest; known; known = known->older) link_bucket(known);
    return true;
}

static long weight_of(known_type *known) {
    long weight = TYPE_WEIGHT + 8 * list_words(&known->shape);
    for (MPI_Count i = 0; i < known->shape.types; i++) {
        known_type *child = known->types[i];
        if (child->last_parent != known) weight += child->weight;
        child->last_parent = known;
    }
    for (MPI_Count i = 0; i < known->shape.types; i++) known->types[i]->last_parent = NULL;
    return weight > IDLE_TYPE_BYTES ? IDLE_TYPE_BYTES + 1 : weight;
}

// add_known takes over the caller's references to the children.
bool add_known(known_type *known) {
    if (known_count == bucket_count && !grow()) return false;
    link_bucket(known);
    known->older = newest, newest = known, known_count++;
    known->weight = weight_of(known);
    __atomic_add_fetch(&idle_type_bytes, known->weight, __ATOMIC_RELAXED);
    return true;
}

void retain_known(known_type *known) {
    if (__atomic_fetch_add(&known->references, 1, __ATOMIC_RELAXED) == 0)
        __atomic_sub_fetch(&idle_type_bytes, known->weight, __ATOMIC_RELAXED);
}

void release_known(known_type *known) {
    long weight = known->weight; // another thread may free it once the count is 0
    if (__atomic_sub_fetch(&known->references, 1, __ATOMIC_RELEASE) == 0)
        __atomic_add_fetch(&idle_type_bytes, weight, __ATOMIC_RELAXED);
}

// One pass is enough, since a type is newer than its children.
known_type *remove_idle_types(void) {
    known_type *removed = NULL;
    for (known_type **link = &newest, *known; (known = *link);) {
        if (__atomic_load_n(&known->references, __ATOMIC_ACQUIRE) > 0) {
            link = &known->older;
            continue;
        }
        known_type **bucket = &buckets[known->hash & (bucket_count - 1)];
        while (*bucket != known) bucket = &(*bucket)->same_bucket;
        *bucket = known->same_bucket;
        *link = known->older, known->older = removed, removed = known, known_count--;
        __atomic_sub_fetch(&idle_type_bytes, known->weight, __ATOMIC_RELAXED);
        for (MPI_Count i = 0; i < known->shape.types; i++) release_known(known->types[i]);
    }
    return removed;
}

void free_known_list(known_type *list) {
    for (known_type *older; list; list = older) older = list->older, free(list);
}
