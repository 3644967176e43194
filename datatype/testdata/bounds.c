// Prints what the MPI library says about each recipe in the file $RECIPES: size, lower bound,
// extent, true lower bound and true extent. With an argument, it describes the predefined types.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST 64
#define T(name) {#name, MPI_##name}
static const struct { const char *name; MPI_Datatype type; } predefined[] = {
    T(BYTE), T(PACKED), T(CHAR), T(SIGNED_CHAR), T(UNSIGNED_CHAR), T(WCHAR), T(SHORT), T(UNSIGNED_SHORT), T(INT),
    T(UNSIGNED), T(LONG), T(UNSIGNED_LONG), T(LONG_LONG_INT), T(LONG_LONG), T(UNSIGNED_LONG_LONG), T(FLOAT), T(DOUBLE),
    T(LONG_DOUBLE), T(C_BOOL), T(INT8_T), T(INT16_T), T(INT32_T), T(INT64_T), T(UINT8_T), T(UINT16_T), T(UINT32_T),
    T(UINT64_T), T(AINT), T(COUNT), T(OFFSET), T(C_COMPLEX), T(C_FLOAT_COMPLEX), T(C_DOUBLE_COMPLEX),
    T(C_LONG_DOUBLE_COMPLEX), T(CXX_BOOL), T(CXX_FLOAT_COMPLEX), T(CXX_DOUBLE_COMPLEX), T(CXX_LONG_DOUBLE_COMPLEX),
    T(CHARACTER), T(LOGICAL), T(INTEGER), T(REAL), T(DOUBLE_PRECISION), T(COMPLEX), T(DOUBLE_COMPLEX), T(INTEGER1),
    T(INTEGER2), T(INTEGER4), T(INTEGER8), T(INTEGER16), T(REAL2), T(REAL4), T(REAL8), T(REAL16), T(COMPLEX4),
    T(COMPLEX8), T(COMPLEX16), T(COMPLEX32), T(FLOAT_INT), T(DOUBLE_INT), T(LONG_INT), T(2INT), T(SHORT_INT),
    T(LONG_DOUBLE_INT), T(2REAL), T(2DOUBLE_PRECISION), T(2INTEGER),
};
#define PREDEFINED (sizeof predefined / sizeof *predefined)

static MPI_Count number(void) {
    long long n;
    if (scanf("%lld", &n) != 1) exit(2);
    return n;
}

static void numbers(MPI_Count n, MPI_Count *into) {
    for (int i = 0; i < n; i++) into[i] = number();
}

static int order(void) { return number() ? MPI_ORDER_FORTRAN : MPI_ORDER_C; }

static MPI_Datatype parse(void);

static MPI_Datatype darray(void) {
    const int kinds[] = {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_NONE};
    int ranks = number(), rank = number(), n = number(), kind[MOST], block[MOST], grid[MOST];
    MPI_Count size[MOST];
    for (int i = 0; i < n; i++) {
        size[i] = number(), kind[i] = kinds[number()], block[i] = number(), grid[i] = number();
        if (block[i] == 0) block[i] = MPI_DISTRIBUTE_DFLT_DARG;
    }
    int arrayOrder = order();
    MPI_Datatype t;
    MPI_Type_create_darray_c(ranks, rank, n, size, kind, block, grid, arrayOrder, parse(), &t);
    return t;
}

static MPI_Datatype parse(void) {
    char word[32];
    if (scanf("%31s", word) != 1) return MPI_DATATYPE_NULL;
    for (size_t i = 0; i < PREDEFINED; i++)
        if (!strcasecmp(word, predefined[i].name)) return predefined[i].type;
    if (!strcmp(word, "darray")) return darray();

    int inBytes = word[0] == 'h';
    const char *name = word + inBytes;
    MPI_Count n = number(), a[MOST], b[MOST], c[MOST];
    MPI_Datatype t, members[MOST];
    if (!strcmp(name, "contiguous")) {
        MPI_Type_contiguous_c(n, parse(), &t);
    } else if (!strcmp(name, "vector")) {
        numbers(2, a);
        (inBytes ? MPI_Type_create_hvector_c : MPI_Type_vector_c)(n, a[0], a[1], parse(), &t);
    } else if (!strcmp(name, "indexed")) {
        numbers(n, a), numbers(n, b);
        (inBytes ? MPI_Type_create_hindexed_c : MPI_Type_indexed_c)(n, a, b, parse(), &t);
    } else if (!strcmp(name, "indexed_block")) {
        numbers(1, a), numbers(n, b);
        (inBytes ? MPI_Type_create_hindexed_block_c : MPI_Type_create_indexed_block_c)(n, a[0], b, parse(), &t);
    } else if (!strcmp(name, "struct")) {
        numbers(n, a), numbers(n, b);
        for (int i = 0; i < n; i++) members[i] = parse();
        MPI_Type_create_struct_c(n, a, b, members, &t);
    } else if (!strcmp(name, "resized")) {
        numbers(1, a);
        MPI_Type_create_resized_c(parse(), n, a[0], &t);
    } else if (!strcmp(name, "subarray")) {
        numbers(n, a), numbers(n, b), numbers(n, c);
        int arrayOrder = order();
        MPI_Type_create_subarray_c(n, a, b, c, arrayOrder, parse(), &t);
    } else {
        exit(2);
    }
    return t;
}

static void describe(MPI_Datatype t) {
    MPI_Count size, lb, extent, trueLb, trueExtent;
    MPI_Type_size_c(t, &size);
    MPI_Type_get_extent_c(t, &lb, &extent);
    MPI_Type_get_true_extent_c(t, &trueLb, &trueExtent);
    printf("%lld %lld %lld %lld %lld\n", (long long)size, (long long)lb, (long long)extent, (long long)trueLb, (long long)trueExtent);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    if (argc > 1) {
        for (size_t i = 0; i < PREDEFINED; i++)
            if (predefined[i].type != MPI_DATATYPE_NULL) printf("%s ", predefined[i].name), describe(predefined[i].type);
    } else if (freopen(getenv("RECIPES"), "r", stdin)) {
        for (MPI_Datatype t; (t = parse()) != MPI_DATATYPE_NULL;) describe(t);
    }
    return MPI_Finalize();
}
