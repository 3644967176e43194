//go:build mpi

// Calls that the library or the loader wraps, but that an older host lacks. mpi4py uses every
// function that it finds defined, so these stand in for the host's.
#include <string.h>

#include "guest.h"

static MPI_Status *status_at(MPI_Status *statuses, int i) { return statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : &statuses[i]; }

static int get_status(MPI_Request request, int *flag, MPI_Status *status) {
    return NEXT(PMPI_Request_get_status)(request, flag, status);
}

static int get_status_all(int count, const MPI_Request requests[], int *flag, MPI_Status *statuses) {
    int code = MPI_SUCCESS;
    *flag = true;
    for (int i = 0; i < count && *flag && !code; i++) code = get_status(requests[i], flag, status_at(statuses, i));
    return code;
}

static int get_status_any(int count, const MPI_Request requests[], int *index, int *flag, MPI_Status *status) {
    bool active = false;
    for (*index = 0; *index < count; ++*index) {
        if (requests[*index] == MPI_REQUEST_NULL) continue;
        int code = get_status(requests[*index], flag, status);
        if (code || *flag) return code;
        active = true;
    }
    *index = MPI_UNDEFINED;
    return active ? MPI_SUCCESS : get_status(MPI_REQUEST_NULL, flag, status);
}

static int get_status_some(int count, const MPI_Request requests[], int *done, int indices[], MPI_Status *statuses) {
    int code = MPI_SUCCESS, found = 0, flag;
    bool active = false;
    for (int i = 0; i < count && !code; i++) {
        if (requests[i] == MPI_REQUEST_NULL) continue;
        active = true;
        code = get_status(requests[i], &flag, status_at(statuses, found));
        if (!code && flag) indices[found++] = i;
    }
    *done = active ? found : MPI_UNDEFINED;
    return code;
}

static int unsupported(void) { return MPI_ERR_UNSUPPORTED_OPERATION; }

PUBLIC void *gompio_stand_in(const char *name) {
    if (strstr(name, "Request_get_status_all")) return get_status_all;
    if (strstr(name, "Request_get_status_any")) return get_status_any;
    if (strstr(name, "Request_get_status_some")) return get_status_some;
    return strstr(name, "MPI_Session_") ? unsupported : NULL;
}
