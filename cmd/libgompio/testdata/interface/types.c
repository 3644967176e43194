// Every constructor is decoded to the bytes that the host's own MPI_Pack and MPI_Unpack give.
#define RANKS 1
#include "case.h"
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

enum { ROOM = 1 << 20 };
static unsigned char memory[ROOM], packed[ROOM], got[ROOM], want[ROOM];
static unsigned state = 1;
static int longest_cycle = 2;

static int pick(int below) { return (state = state * 1103515245 + 12345) / 65536 % below; }

// as_memory writes two of type, and reads them back. Displacement 0 is the middle of the buffer.
static void as_memory(MPI_Datatype type) {
    int size = 0, length;
    MPI_Aint bound, extent, file_extent;
    MPI_Pack(memory + ROOM / 2, 2, type, packed, ROOM, &size, WORLD);
    OK(MPI_File_write_at(fh, 0, memory + ROOM / 2, 2, type, &st));
    if (size) eq("count", count(type), 2);
    length = slurp(got, size);
    same("file", got, length, packed, size);
    MPI_Type_get_extent(type, &bound, &extent);
    OK(MPI_File_get_type_extent(fh, type, &file_extent));
    eq("extent", file_extent, extent);
}

// as_view reads two tiles through the view, from a file that holds `memory`.
static void as_view(MPI_Datatype type) {
    int size = 0, got_size;
    char datarep[MPI_MAX_DATAREP_STRING];
    MPI_Offset disp;
    MPI_Datatype etype, filetype;
    MPI_Pack(memory, 2, type, want, ROOM, &size, WORLD);
    view(0, MPI_BYTE, type);
    MPI_Type_free(&type);
    OK(MPI_File_read(fh, got, size, MPI_BYTE, &st));
    same("through the view", got, count(MPI_BYTE), want, size);
    OK(MPI_File_get_view(fh, &disp, &etype, &filetype, datarep));
    got_size = 0;
    MPI_Pack(memory, 2, filetype, got, ROOM, &got_size, WORLD);
    same("type from get_view", got, got_size, want, size);
    eq("etype", etype == MPI_BYTE, 1);
    OK(MPI_Type_free(&filetype));
}

// random_type has increasing displacements, so it can be a filetype too.
static MPI_Datatype random_type(int depth) {
    MPI_Datatype basics[] = {MPI_CHAR, MPI_SHORT, MPI_INT, MPI_DOUBLE, MPI_SHORT_INT, MPI_DOUBLE_INT}, t;
    if (!depth) return basics[pick(6)];
    MPI_Datatype old = random_type(depth - 1);
    MPI_Aint bound, e;
    MPI_Type_get_extent(old, &bound, &e);
    int n = 1 + pick(3), length = 1 + pick(2), lengths[] = {1 + pick(2), pick(3), 1}, at[] = {0, 2 + pick(2), 6};
    int order = pick(2) ? MPI_ORDER_C : MPI_ORDER_FORTRAN, sizes[] = {3, 4}, parts[] = {2, 2}, starts[] = {pick(2), pick(3)};
    int kinds[] = {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC}, blocks[] = {MPI_DISTRIBUTE_DFLT_DARG, 1 + pick(longest_cycle)};
    MPI_Aint bytes[] = {0, at[1] * e, 6 * e + 8};
    MPI_Datatype members[] = {old, old, MPI_CHAR};
#if MPI_VERSION >= 4
    MPI_Count lengths_c[] = {lengths[0], lengths[1], 1}, at_c[] = {0, at[1], 6}, bytes_c[] = {0, bytes[1], bytes[2]};
    MPI_Count sizes_c[] = {3, 4}, parts_c[] = {2, 2}, starts_c[] = {starts[0], starts[1]};
    switch (pick(22)) {
    case 0: MPI_Type_contiguous_c(n, old, &t); return t;
    case 1: MPI_Type_vector_c(n, length, 3, old, &t); return t;
    case 2: MPI_Type_create_hvector_c(n, length, 3 * e, old, &t); return t;
    case 3: MPI_Type_indexed_c(n, lengths_c, at_c, old, &t); return t;
    case 4: MPI_Type_create_hindexed_c(n, lengths_c, bytes_c, old, &t); return t;
    case 5: MPI_Type_create_indexed_block_c(n, length, at_c, old, &t); return t;
    case 6: MPI_Type_create_hindexed_block_c(n, length, bytes_c, old, &t); return t;
    case 7: MPI_Type_create_struct_c(2, lengths_c, bytes_c, members, &t); return t;
    case 8: MPI_Type_create_subarray_c(2, sizes_c, parts_c, starts_c, order, old, &t); return t;
    case 9: MPI_Type_create_darray_c(4, pick(4), 2, sizes_c, kinds, blocks, parts, order, old, &t); return t;
    case 10: MPI_Type_create_resized_c(old, 0, e + 8, &t); return t;
    }
#endif
    switch (pick(12)) {
    case 0: MPI_Type_contiguous(n, old, &t); break;
    case 1: MPI_Type_vector(n, length, 3, old, &t); break;
    case 2: MPI_Type_create_hvector(n, length, 3 * e, old, &t); break;
    case 3: MPI_Type_indexed(n, lengths, at, old, &t); break;
    case 4: MPI_Type_create_hindexed(n, lengths, bytes, old, &t); break;
    case 5: MPI_Type_create_indexed_block(n, length, at, old, &t); break;
    case 6: MPI_Type_create_hindexed_block(n, length, bytes, old, &t); break;
    case 7: MPI_Type_create_struct(depth > 1 ? 2 : 3, lengths, bytes, members, &t); t = resized(t, 0, 7 * e + 16); break;
    case 8: MPI_Type_create_subarray(2, sizes, parts, starts, order, old, &t); break;
    case 9: MPI_Type_create_darray(4, pick(4), 2, sizes, kinds, blocks, parts, order, old, &t); break;
    case 10: MPI_Type_create_resized(old, 0, e + 8, &t); break;
    default: MPI_Type_dup(old, &t);
    }
    return t;
}

static void special_types(void) {
    MPI_Datatype t, named[] = {MPI_WCHAR, MPI_LONG_DOUBLE, MPI_C_BOOL, MPI_C_COMPLEX, MPI_CXX_BOOL, MPI_LONG_LONG_INT,
        MPI_AINT, MPI_COUNT, MPI_PACKED, MPI_FLOAT_INT, MPI_LONG_INT, MPI_2INT, MPI_LONG_DOUBLE_INT, MPI_CHARACTER,
        MPI_LOGICAL, MPI_INTEGER8, MPI_REAL4, MPI_DOUBLE_PRECISION, MPI_DOUBLE_COMPLEX, MPI_2DOUBLE_PRECISION};
    for (size_t i = 0; i < sizeof named / sizeof *named; i++) as_memory(named[i]);
    MPI_Type_create_f90_integer(9, &t), as_memory(t), as_memory(vector(2, 1, 2, t));
    MPI_Type_create_f90_real(12, MPI_UNDEFINED, &t), as_memory(t), as_memory(vector(2, 1, 2, t));
    MPI_Type_create_f90_complex(6, MPI_UNDEFINED, &t), as_memory(t);
    as_memory(vector(3, 1, -2, MPI_INT));
    as_memory(resized(MPI_INT, -4, -8));
    as_memory(contig(0, MPI_INT));
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8}, (MPI_Datatype[]){MPI_DOUBLE, MPI_CHAR}, &t), as_memory(done(t));
#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
    MPI_Type_get_value_index(MPI_DOUBLE, MPI_INT, &t), as_memory(t);
#endif
#ifdef MPIX_C_FLOAT16
    if (MPIX_C_FLOAT16 != MPI_DATATYPE_NULL) as_memory(MPIX_C_FLOAT16);
#endif
#ifdef MPIX_BFLOAT16
    as_memory(MPIX_BFLOAT16);
#endif
#ifdef MPICH
    MPI_Datatype marked[] = {MPI_LB, MPI_INT, MPI_UB};
    MPI_Type_create_struct(3, (int[]){1, 1, 1}, (MPI_Aint[]){-4, 0, 12}, marked, &t), as_memory(done(t));
#endif
}

static void absolute_addresses(void) {
    static int first = 7;
    int second = 8, elements;
    MPI_Aint addresses[2];
    MPI_Datatype t;
    MPI_Get_address(&second, &addresses[0]);
    MPI_Get_address(&first, &addresses[1]);
    MPI_Type_create_hindexed_block(2, 1, addresses, MPI_INT, &t);
    OK(MPI_File_set_size(fh, 0));
    OK(MPI_File_write_at(fh, 0, MPI_BOTTOM, 1, t = done(t), &st));
    file_ints((int[]){8, 7}, 2);
    OK(MPI_File_read_at(fh, 4, MPI_BOTTOM, 1, t, &st));
    MPI_Get_elements(&st, t, &elements);
    eq("elements of a short read", elements, 1);
    eq("count of a short read", count(t), MPI_UNDEFINED);
    eq("value", *(volatile int *) &second, 7);
}

// A duplicate has its original's layout, but only the duplicate may be freed.
static void duplicate_in_view(void) {
    char datarep[MPI_MAX_DATAREP_STRING];
    MPI_Datatype copy, etype, filetype;
    MPI_Type_dup(MPI_BYTE, &copy);
    view(0, copy, copy);
    OK(MPI_File_get_view(fh, &(MPI_Offset){0}, &etype, &filetype, datarep));
    OK(MPI_Type_free(&etype));
    OK(MPI_Type_free(&filetype));
    view(0, MPI_BYTE, MPI_BYTE);
    OK(MPI_File_get_view(fh, &(MPI_Offset){0}, &etype, &filetype, datarep));
    eq("predefined again", etype == MPI_BYTE && filetype == MPI_BYTE, 1);
}

void run(void) {
    // Intel MPI 2021 packs the rows of a longer block of a darray without the gaps between them.
    static char version[MPI_MAX_LIBRARY_VERSION_STRING];
    MPI_Get_library_version(version, &(int){0});
    if (strstr(version, "Intel")) longest_cycle = 1;
    for (int i = 0; i < ROOM; i++) memory[i] = pick(256);
    open_file(RW);
    step = "special"; special_types();
    step = "duplicate"; duplicate_in_view();
    step = "memory";
    for (int i = 0; i < 500; i++) as_memory(done(random_type(1 + i % 3)));
    step = "MPI_BOTTOM"; absolute_addresses();
    close_file();
    seed(memory, ROOM);
    open_file(MPI_MODE_RDONLY);
    step = "view";
    for (int i = 0; i < 500; i++) as_view(done(random_type(1 + i % 3)));
    close_file();
}
