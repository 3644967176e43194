// Types that are deep, that share children, or that are made again and again.
#define RANKS 1
#include <malloc.h>
#include "case.h"

enum { ROOM = 1 << 18, LIMIT = 10000 };
static unsigned char memory[ROOM], packed[ROOM], got[ROOM];

// in_every_role uses an ascending type of ints and floats as memory type and as view, then frees it.
static void in_every_role(MPI_Datatype type) {
    int size = 0;
    MPI_Aint external = 0, extent, bound, file_extent;
    MPI_Type_commit(&type);
    MPI_Pack(memory, 2, type, packed, ROOM, &size, WORLD);
    view(0, MPI_BYTE, MPI_BYTE);
    OK(MPI_File_write_at_all(fh, 0, memory, 2, type, &st));
    same("as memory type", got, slurp(got, size), packed, size);

    OK(MPI_File_write_at(fh, 0, memory, ROOM, MPI_BYTE, &st));
    view(0, MPI_BYTE, type);
    OK(MPI_File_read_all(fh, got, size, MPI_BYTE, &st));
    same("as view", got, count(MPI_BYTE), packed, size);

    OK(MPI_File_set_view(fh, 0, MPI_BYTE, MPI_BYTE, "external32", MPI_INFO_NULL));
    OK(MPI_File_write_at(fh, 0, memory, 2, type, &st));
    for (; external < size; external += 4) *(unsigned *) (packed + external) = __builtin_bswap32(*(unsigned *) (packed + external));
    same("in external32", got, slurp(got, size), packed, size);
    MPI_Type_get_extent(type, &bound, &extent);
    OK(MPI_File_get_type_extent(fh, type, &file_extent));
    eq("extent", file_extent, extent);
    MPI_Type_free(&type);
}

static MPI_Datatype joined(MPI_Datatype first, MPI_Aint at, MPI_Datatype second, int blocks) {
    MPI_Datatype both;
    MPI_Type_create_struct(2, (int[]){1, blocks}, (MPI_Aint[]){0, at}, (MPI_Datatype[]){first, second}, &both);
    MPI_Type_free(&first);
    return both;
}

static MPI_Datatype grown(int depth) {
    MPI_Datatype type = contig(1, MPI_INT);
    for (int i = 1; i < depth; i++) type = joined(type, 12 * i + i % 2 * 4, i % 3 ? MPI_INT : MPI_FLOAT, 1);
    return type;
}

static MPI_Datatype wrapped(int depth) {
    MPI_Datatype type = contig(1, MPI_INT), outer;
    for (int i = 1; i < depth; i++, type = outer) MPI_Type_create_resized(type, 0, 8, &outer), MPI_Type_free(&type);
    return type;
}

// Each level names the one below twice, so the tree has 2^depth leaves.
static MPI_Datatype doubled(int depth) {
    MPI_Datatype type = contig(1, MPI_INT);
    for (int i = 0; i < depth; i++) type = joined(type, 0, type, 0);
    return type;
}

// Types that differ in one late argument must not be taken for each other, also once the oldest are forgotten.
static void nearly_equal(void) {
    int at[40], value = 0, *ints = (int *) memory;
    for (int i = 0; i < 40; i++) at[i] = 2 * i;
    view(0, MPI_BYTE, MPI_BYTE);
    for (int i = 0; i < 10000 && !bad; i++) {
        MPI_Datatype type;
        at[39] = 80 + i % 6000;
        MPI_Type_create_indexed_block(40, 1, at, MPI_INT, &type);
        type = done(joined(type, 0, MPI_INT, 0));
        OK(MPI_File_write_at(fh, 0, memory, 1, type, &st));
        OK(MPI_File_read_at(fh, 39 * 4, &value, 1, MPI_INT, &st));
        eq("the last int", value, ints[at[39]]);
        MPI_Type_free(&type);
    }
}

static long heap_bytes(void) { return mallinfo2().uordblks + mallinfo2().hblkhd; }

// The library remembers 16 MiB of freed types, not all 64 MiB of these.
static void freed_types_are_forgotten(void) {
    enum { BLOCKS = 1 << 17 };
    static MPI_Aint at[BLOCKS];
    long before = heap_bytes();
    for (int i = 0; i < 64; i++) {
        MPI_Datatype type;
        at[0] = 4 * i;
        MPI_Type_create_hindexed_block(BLOCKS, 1, at, MPI_INT, &type);
        OK(MPI_File_get_type_extent(fh, type, &(MPI_Aint){0}));
        MPI_Type_free(&type);
    }
    if (heap_bytes() - before > 32 << 20) eq("MiB kept", (heap_bytes() - before) >> 20, 16);
}

static void uncommitted_twin(void) {
    MPI_Datatype committed = vector(3, 1, 2, MPI_INT), twin;
    MPI_Aint extent;
    MPI_Type_vector(3, 1, 2, MPI_INT, &twin);
    OK(MPI_File_write_at(fh, 0, memory, 1, committed, &st));
    OK(MPI_File_get_type_extent(fh, twin, &extent));
    eq("class before the commit", cls(MPI_File_write_at(fh, 0, memory, 1, twin, &st)), MPI_ERR_TYPE);
    OK(MPI_File_write_at(fh, 0, memory, 1, done(twin), &st));
    MPI_Type_free(&twin), MPI_Type_free(&committed);
}

void run(void) {
    for (int i = 0; i < ROOM; i++) memory[i] = i * 7 + i / 251;
    open_file(RW);
    step = "grown"; in_every_role(grown(1500));
    step = "at the limit"; in_every_role(wrapped(LIMIT));
    step = "doubled"; in_every_role(doubled(60));
    step = "past the limit";
    MPI_Datatype deep = done(wrapped(LIMIT + 1));
    eq("class", cls(MPI_File_write_at(fh, 0, memory, 1, deep, &st)), MPI_ERR_TYPE);
    MPI_Type_free(&deep);
    step = "nearly equal"; nearly_equal();
    step = "forgotten"; freed_types_are_forgotten();
    step = "twin"; uncommitted_twin();
    close_file();
}
