//go:build mpi

// User-defined data representations.
#include "_cgo_export.h"

static int register_datarep(const char *name, user_datarep rep) {
    if (!name || !rep.extent)
        return refuse(MPI_FILE_NULL, MPI_ERR_ARG, "register_datarep", "the name or the extent function is null");
    enter();
    return raise_error(MPI_FILE_NULL, gompioRegisterDatarep((char *) name, &rep));
}

EXPORT(int, Register_datarep, const char *name, MPI_Datarep_conversion_function *read,
       MPI_Datarep_conversion_function *write, MPI_Datarep_extent_function *extent, void *state) {
    return register_datarep(name, (user_datarep){read, write, extent, (uintptr_t) state, false});
}

#if LARGE_COUNTS
EXPORT(int, Register_datarep_c, const char *name, MPI_Datarep_conversion_function_c *read,
       MPI_Datarep_conversion_function_c *write, MPI_Datarep_extent_function *extent, void *state) {
    return register_datarep(name, (user_datarep){read, write, extent, (uintptr_t) state, true});
}
#endif

int call_conversion(const user_datarep *rep, bool reading, char *memory, MPI_Datatype type, MPI_Count count,
                    char *file, MPI_Offset position) {
    void *function = reading ? rep->read : rep->write, *state = (void *) rep->state;
#if LARGE_COUNTS
    if (rep->large) return ((MPI_Datarep_conversion_function_c *) function)(memory, type, count, file, position, state);
#endif
    if (count > INT32_MAX) return MPI_ERR_COUNT;
    return ((MPI_Datarep_conversion_function *) function)(memory, type, count, file, position, state);
}

int call_extent(const user_datarep *rep, MPI_Datatype type, MPI_Aint *extent) {
    return rep->extent(type, extent, (void *) rep->state);
}
