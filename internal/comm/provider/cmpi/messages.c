//go:build mpi

// Nonblocking messages and collectives on bytes, of any length.
#include <limits.h>

#include "host.h"

MPI_Comm cmpi_world(void) { return MPI_COMM_WORLD; }
bool cmpi_is_null(MPI_Comm comm) { return !comm || comm == MPI_COMM_NULL; }

MPI_Comm cmpi_from_fortran(int handle) {
#ifdef MPI_ABI_VERSION
    return PMPI_Comm_fromint(handle);
#else
    return PMPI_Comm_f2c(handle);
#endif
}

int cmpi_duplicate(MPI_Comm comm, MPI_Comm *copy) {
    int code = PMPI_Comm_dup(comm, copy);
    return code ? code : PMPI_Comm_set_errhandler(*copy, MPI_ERRORS_RETURN);
}

// cmpi_adopt copies a communicator of the program's, whose own handler may be fatal. A duplicate
// would also have the program's attributes, and in some hosts its promises about the order of messages.
int cmpi_adopt(MPI_Comm comm, MPI_Comm *copy) {
    MPI_Errhandler handler;
    int code = PMPI_Comm_get_errhandler(comm, &handler);
    if (code) return code;
    PMPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    code = PMPI_Comm_split(comm, 0, 0, copy);
    PMPI_Comm_set_errhandler(comm, handler);
    PMPI_Errhandler_free(&handler);
    return code ? code : PMPI_Comm_set_errhandler(*copy, MPI_ERRORS_RETURN);
}

// cmpi_create duplicates comm, on which calls with other tags may be under way.
int cmpi_create(MPI_Comm comm, int tag, MPI_Comm *copy) {
    MPI_Group all;
    int code = PMPI_Comm_group(comm, &all);
    if (code) return code;
    code = PMPI_Comm_create_group(comm, all, tag, copy);
    PMPI_Group_free(&all);
    return code ? code : PMPI_Comm_set_errhandler(*copy, MPI_ERRORS_RETURN);
}

// cmpi_largest_tag returns 0 if the host does not say.
int cmpi_largest_tag(MPI_Comm comm) {
    int *tag, found = 0;
    PMPI_Comm_get_attr(comm, MPI_TAG_UB, &tag, &found);
    return found ? *tag : 0;
}

int cmpi_split_by_node(MPI_Comm comm, MPI_Comm *node) {
    return PMPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, node);
}

// cmpi_node_leader finds the lowest rank that shares memory with the caller.
int cmpi_node_leader(MPI_Comm comm, int *leader) {
    MPI_Comm node;
    int code = cmpi_split_by_node(comm, &node);
    if (code) return code;
    PMPI_Comm_rank(comm, leader);
    code = PMPI_Bcast(leader, 1, MPI_INT, 0, node);
    PMPI_Comm_free(&node);
    return code;
}

typedef struct {
    int count;
    MPI_Datatype type;
} bytes;

// describe gives a length that an int cannot count a datatype of its own.
static bytes describe(int64_t size) {
    if (size <= INT_MAX) return (bytes){size, MPI_BYTE};
    enum { CHUNK = 1 << 30 };
    MPI_Datatype parts[2] = {MPI_DATATYPE_NULL, MPI_BYTE}, whole;
    PMPI_Type_contiguous(CHUNK, MPI_BYTE, &parts[0]);
    PMPI_Type_create_struct(2, (int[]){size / CHUNK, size % CHUNK}, (MPI_Aint[]){0, size - size % CHUNK}, parts, &whole);
    PMPI_Type_free(&parts[0]);
    PMPI_Type_commit(&whole);
    return (bytes){1, whole};
}

static int release(bytes b, int code) {
    if (b.type != MPI_BYTE) PMPI_Type_free(&b.type);
    return code;
}

int cmpi_send(char *data, int64_t size, int to, int tag, MPI_Comm comm, MPI_Request *request) {
    bytes b = describe(size);
    return release(b, PMPI_Isend(data, b.count, b.type, to, tag, comm, request));
}

int cmpi_receive(char *data, int64_t size, int from, int tag, MPI_Comm comm, MPI_Request *request) {
    bytes b = describe(size);
    return release(b, PMPI_Irecv(data, b.count, b.type, from, tag, comm, request));
}

int cmpi_allgather(char *all, int64_t size, MPI_Comm comm, MPI_Request *request) {
    bytes b = describe(size);
    return release(b, PMPI_Iallgather(MPI_IN_PLACE, b.count, b.type, all, b.count, b.type, comm, request));
}

int cmpi_allreduce(int64_t *words, int count, bool sum, MPI_Comm comm, MPI_Request *request) {
    return PMPI_Iallreduce(MPI_IN_PLACE, words, count, MPI_INT64_T, sum ? MPI_SUM : MPI_MAX, comm, request);
}

// cmpi_test completes requests in order, and stops at the first that is not ready.
void cmpi_test(MPI_Request *requests, int count, cmpi_outcome *outcome) {
    for (; outcome->finished < count; outcome->finished++) {
        MPI_Status status = {0};
        int done = 0, cancelled = 0, code = PMPI_Test(&requests[outcome->finished], &done, &status);
        if (code == MPI_SUCCESS && !done) return;
        if (!outcome->code) outcome->code = code;
        if (code != MPI_SUCCESS || !outcome->measure || outcome->finished > 0) continue;
        MPI_Count received = 0;
        PMPI_Test_cancelled(&status, &cancelled);
        PMPI_Get_elements_x(&status, MPI_BYTE, &received);
        outcome->cancelled = cancelled;
        outcome->received = received;
    }
}
