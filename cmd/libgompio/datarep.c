//go:build mpi

// User-defined data representations.
#include "_cgo_export.h"

// Headers before MPI 4 lack it.
typedef int large_conversion_function(void *, MPI_Datatype, MPI_Count, void *, MPI_Offset, void *);

static THREAD_LOCAL bool from_fortran;

#ifdef MPI_ABI_VERSION
#define fortran_type PMPI_Type_toint
#else
#define fortran_type PMPI_Type_c2f
#endif

#ifdef MPICH
// MPICH's Fortran bindings hand their subroutines to the C function as they are. These wrappers
// note where the call came from.
#define FORTRAN_NAME(symbol)                                                                                  \
    PUBLIC void symbol(char *name, void *read, void *write, void *extent, void *state, void *code, size_t n) { \
        from_fortran = true;                                                                                  \
        NEXT(symbol)(name, read, write, extent, state, code, n);                                              \
        from_fortran = false;                                                                                 \
    }
FORTRAN_NAME(mpi_register_datarep_)
FORTRAN_NAME(pmpi_register_datarep_)
FORTRAN_NAME(mpi_register_datarep_f08_)
FORTRAN_NAME(pmpir_register_datarep_f08_)
FORTRAN_NAME(mpi_register_datarep_c_f08_)
FORTRAN_NAME(pmpir_register_datarep_c_f08_)
#endif

static int register_datarep(const char *name, user_datarep rep) {
    enter();
    if (!name || !rep.extent)
        return refuse(MPI_FILE_NULL, MPI_ERR_ARG, "register_datarep", "the name or the extent function is null");
    return raise_error(MPI_FILE_NULL, gompioRegisterDatarep((char *) name, &rep));
}

EXPORT(int, Register_datarep, const char *name, MPI_Datarep_conversion_function *read,
       MPI_Datarep_conversion_function *write, MPI_Datarep_extent_function *extent, void *state) {
    return register_datarep(name, (user_datarep){read, write, extent, (uintptr_t) state, false, from_fortran});
}

EXPORT(int, Register_datarep_c, const char *name, large_conversion_function *read,
       large_conversion_function *write, MPI_Datarep_extent_function *extent, void *state) {
    return register_datarep(name, (user_datarep){read, write, extent, (uintptr_t) state, true, from_fortran});
}

// retain_type returns a reference of the library's own, as a number that is not 0.
uintptr_t retain_type(MPI_Datatype type) {
    MPI_Datatype holder = hold_type(type);
    type = held_type(holder);
    free_if_derived(holder);
    return (uintptr_t) type;
}

void release_type(uintptr_t retained) { free_if_derived((MPI_Datatype) retained); }

int call_conversion(const user_datarep *rep, bool reading, char *memory, uintptr_t retained, MPI_Count count,
                    char *file, MPI_Offset position) {
    MPI_Datatype type = (MPI_Datatype) retained;
    void *function = reading ? rep->read : rep->write, *state = (void *) rep->state;
    if (count > INT32_MAX && !rep->large) return MPI_ERR_COUNT;
    if (rep->fortran) {
        int code = MPI_SUCCESS, number = fortran_type(type), small = count;
        void (*subroutine)(void *, int *, void *, void *, MPI_Offset *, void *, int *) = function;
        subroutine(memory, &number, rep->large ? (void *) &count : &small, file, &position, state, &code);
        return code;
    }
    if (rep->large) return ((large_conversion_function *) function)(memory, type, count, file, position, state);
    return ((MPI_Datarep_conversion_function *) function)(memory, type, count, file, position, state);
}

int call_extent(const user_datarep *rep, MPI_Datatype type, MPI_Aint *extent) {
    void *function = rep->extent, *state = (void *) rep->state;
    if (!rep->fortran) return rep->extent(type, extent, state);
    int code = MPI_SUCCESS, number = fortran_type(type);
    void (*subroutine)(int *, MPI_Aint *, void *, int *) = function;
    subroutine(&number, extent, state, &code);
    return code;
}
