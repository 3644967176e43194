// Every reference to the MPI library is weak, so that libgompio loads in a process that has no MPI,
// or has none yet. The compiler reads this file ahead of each C source. A call that is missing here
// ties libgompio to one libmpi, which its tests notice.
#ifndef GOMPIO_CMPI_WEAK_H
#define GOMPIO_CMPI_WEAK_H

#define CMPI_CALLS(X) \
    X(Abort) X(Bcast) X(Cancel) X(Comm_create_group) X(Comm_create_keyval) X(Comm_dup) X(Comm_free) \
    X(Comm_free_keyval) X(Comm_get_attr) X(Comm_get_errhandler) X(Comm_group) X(Comm_rank) X(Comm_set_attr) \
    X(Comm_set_errhandler) X(Comm_size) X(Comm_split) X(Comm_split_type) X(Comm_test_inter) X(Errhandler_free) \
    X(Error_class) X(Finalize) X(Finalized) X(Get_elements_x) X(Group_free) X(Group_translate_ranks) \
    X(Iallgather) X(Iallreduce) X(Ibarrier) X(Init_thread) X(Initialized) X(Iprobe) X(Irecv) \
    X(Isend) X(Query_thread) X(Rget_accumulate) X(Test) X(Test_cancelled) X(Type_commit) X(Type_contiguous) \
    X(Type_create_struct) X(Type_free) X(Win_allocate) X(Win_allocate_shared) X(Win_free) X(Win_lock_all) \
    X(Win_set_errhandler) X(Win_shared_query) X(Win_sync) X(Win_unlock_all)

#define PRAGMA(text) _Pragma(#text)
#define WEAK_CALL(name) PRAGMA(weak PMPI_##name)

CMPI_CALLS(WEAK_CALL)
WEAK_CALL(Comm_f2c) WEAK_CALL(Comm_fromint)

// Open MPI's predefined handles are the addresses of objects, which its header declares with this.
#define OMPI_DECLSPEC __attribute__((weak, visibility("default")))

#endif
