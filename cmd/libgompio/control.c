//go:build mpi

// The file calls that move no data.
#include "_cgo_export.h"
#include "guest.h"

bool is_null_info(MPI_Info info) { return info == MPI_INFO_NULL || !info; }

// get_info_entry needs room for the longest key and value.
bool get_info_entry(MPI_Info info, int index, char *key, char *value) {
    int found = 0;
    if (PMPI_Info_get_nthkey(info, index, key) == MPI_SUCCESS) PMPI_Info_get(info, key, MPI_MAX_INFO_VAL, value, &found);
    return found;
}

EXPORT(int, File_open, MPI_Comm comm, const char *name, int amode, MPI_Info info, MPI_File *fh) {
    enter();
    if (fh) *fh = MPI_FILE_NULL;
    if (!is_intracommunicator(comm))
        return refuse(MPI_FILE_NULL, MPI_ERR_COMM, "open", "the communicator is null or an intercommunicator");
    file_slot *slot = reserve_slot();
    uintptr_t object = 0;
    int code = gompioOpen(comm, (char *) name, amode, info, fh != NULL, slot != NULL, &object);
    if (code != MPI_SUCCESS) {
        if (slot) release_slot(slot);
        return raise_error(MPI_FILE_NULL, code);
    }
    inherit_handler(slot);
    slot->descriptor = (descriptor){0};
    slot->object = object;
    *fh = handle_of(slot);
    print_hints_if_asked(comm, *fh);
    return MPI_SUCCESS;
}

EXPORT(int, File_close, MPI_File *handle) {
    enter();
    if (!handle) return refuse(MPI_FILE_NULL, MPI_ERR_ARG, "close", "the handle pointer is null");
    MPI_File fh = *handle;
    OPEN_FILE("close");
    slot->descriptor = (descriptor){0};
    int code = raise_error(fh, gompioClose(slot->object));
    if (slot_of(fh)) { // unless the error handler has closed the file too
        gompioForget(slot->object);
        drop_handler(slot);
        release_slot(slot);
    }
    *handle = MPI_FILE_NULL;
    return code;
}

EXPORT(int, File_delete, const char *name, MPI_Info info) {
    enter();
    if (!name) return refuse(MPI_FILE_NULL, MPI_ERR_ARG, "delete", "the file name is null");
    return raise_error(MPI_FILE_NULL, gompioDelete((char *) name, info));
}

EXPORT(int, File_seek, MPI_File fh, MPI_Offset offset, int whence) {
    OPEN_FILE("seek");
    if (seek_directly(slot, offset, whence)) return MPI_SUCCESS;
    enter_file(slot);
    return raise_error(fh, gompioSeek(slot->object, offset, whence));
}

// FORWARD defines a call that hands its arguments to a Go function once `results` holds.
#define FORWARD(name, function, parameters, arguments, results)                            \
    EXPORT(int, File_##name, MPI_File fh LIST parameters) {                                \
        OPEN_FILE(#name);                                                                  \
        if (!(results)) return refuse(fh, MPI_ERR_ARG, #name, "a result pointer is null"); \
        enter_file(slot);                                                                  \
        return raise_error(fh, function(slot->object LIST arguments));                     \
    }

// CHANGE defines a call after which the file's descriptor no longer holds.
#define CHANGE(name, function, parameters, arguments)          \
    EXPORT(int, File_##name, MPI_File fh LIST parameters) {    \
        OPEN_FILE(#name);                                      \
        enter_file(slot);                                      \
        slot->descriptor.known = false;                        \
        return raise_error(fh, function(slot->object LIST arguments)); \
    }

CHANGE(set_info, gompioSetInfo, (MPI_Info info), (info))
CHANGE(set_atomicity, gompioSetAtomicity, (int flag), (flag))
CHANGE(set_view, gompioSetView, (MPI_Offset disp, MPI_Datatype etype, MPI_Datatype filetype, const char *datarep, MPI_Info info),
       (disp, etype, filetype, (char *) datarep, info))

FORWARD(sync, gompioSync, (), (), true)
FORWARD(set_size, gompioSetSize, (MPI_Offset size), (size), true)
FORWARD(preallocate, gompioPreallocate, (MPI_Offset size), (size), true)
FORWARD(seek_shared, gompioSeekShared, (MPI_Offset offset, int whence), (offset, whence), true)

FORWARD(get_size, gompioGetSize, (MPI_Offset *size), (size), size)
FORWARD(get_group, gompioGetGroup, (MPI_Group *group), (group), group)
FORWARD(get_amode, gompioGetAmode, (int *amode), (amode), amode)
FORWARD(get_info, gompioGetInfo, (MPI_Info *info), (info), info)
FORWARD(get_atomicity, gompioGetAtomicity, (int *flag), (flag), flag)
FORWARD(get_position, gompioGetPosition, (MPI_Offset *offset), (offset), offset)
FORWARD(get_position_shared, gompioGetPositionShared, (MPI_Offset *offset), (offset), offset)
FORWARD(get_byte_offset, gompioGetByteOffset, (MPI_Offset offset, MPI_Offset *disp), (offset, disp), disp)
FORWARD(get_view, gompioGetView, (MPI_Offset *disp, MPI_Datatype *etype, MPI_Datatype *filetype, char *datarep),
        (disp, etype, filetype, datarep), disp && etype && filetype && datarep)
FORWARD(get_type_extent, gompioGetTypeExtent, (MPI_Datatype type, MPI_Aint *extent), (type, extent), extent)

EXPORT(int, File_get_type_extent_c, MPI_File fh, MPI_Datatype type, MPI_Count *extent) {
    MPI_Aint result;
    int code = PMPI_File_get_type_extent(fh, type, extent ? &result : NULL);
    if (code == MPI_SUCCESS) *extent = result;
    return code;
}
