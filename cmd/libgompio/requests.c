//go:build mpi

// Nonblocking calls are the host's generalized requests.
//
// A host reports the failure of such a request to a communicator's handler, which is fatal by
// default, and MPICH drops its class. So the host is told that every transfer succeeded, and
// thin wrappers of the wait and test calls report a failure to the file's handler instead.
#include "_cgo_export.h"

struct transfer {
    MPI_Request request;
    MPI_File file;
    MPI_Count bytes;
    int code;
    uintptr_t failure; // the Go handle of the error
    bool reported;
    int owners; // the host and gompio: MPICH lets go of a freed request before it is complete
};

// The first failed transfer that the host completed during one wait or test call.
typedef struct {
    MPI_File file;
    int code;
    int mark; // the tag in the statuses of all that failed
} watch;

static THREAD_LOCAL watch *watching;

// The source and tag of an I/O status are undefined, so they can say which transfer failed. No
// message has a negative tag, and each call gets a new one, since hosts leave old tags in the
// statuses of collectives.
static int new_mark(void) {
    static unsigned marks;
    return -1000 - (int) (__atomic_fetch_add(&marks, 1, __ATOMIC_RELAXED) % (1 << 30));
}

void fill_status(MPI_Status *status, MPI_Count bytes) {
    if (!status || status == MPI_STATUS_IGNORE) return;
    PMPI_Status_set_elements_x(status, MPI_BYTE, bytes);
    PMPI_Status_set_cancelled(status, 0);
}

static int query_transfer(void *state, MPI_Status *status) {
    transfer *t = state;
    fill_status(status, t->bytes);
    status->MPI_SOURCE = status->MPI_TAG = MPI_UNDEFINED;
    status->MPI_ERROR = MPI_SUCCESS;
    if (t->code && watching) {
        if (!watching->code) *watching = (watch){t->file, t->code, new_mark()};
        status->MPI_SOURCE = t->code;
        status->MPI_TAG = watching->mark;
        t->reported = true;
    }
    return MPI_SUCCESS;
}

static int release_transfer(void *state) {
    transfer *t = state;
    if (__atomic_sub_fetch(&t->owners, 1, __ATOMIC_ACQ_REL)) return MPI_SUCCESS;
    if (t->failure) gompioFailedRequestFreed(t->failure, t->reported);
    free(t);
    return MPI_SUCCESS;
}

// A transfer always runs to its end, which MPI_Cancel allows.
static int cancel_transfer(void *state, int complete) {
    (void) state, (void) complete;
    return MPI_SUCCESS;
}

#ifdef MPICH
// A relative of MPICH that has no progress hook polls a request while it is being waited for.
static int poll_transfer(void *state, MPI_Status *status) {
    (void) state, (void) status;
    gompioPoll();
    return MPI_SUCCESS;
}

static int await_transfers(int count, void **states, double timeout, MPI_Status *status) {
    (void) timeout;
    for (int i = 0; i < count; i++)
        while (((transfer *) states[i])->owners > 1) poll_transfer(states[i], status);
    return MPI_SUCCESS;
}

static bool any_polled;

// Such a host does not poll in this call, so a loop on it would never end.
#define POLL_FIRST(symbol)                                                  \
    PUBLIC int symbol(MPI_Request request, int *flag, MPI_Status *status) { \
        if (any_polled) gompioPoll();                                       \
        return NEXT(symbol)(request, flag, status);                         \
    }
POLL_FIRST(MPI_Request_get_status)
POLL_FIRST(PMPI_Request_get_status)
#endif

static int start_request(transfer *t, bool polled, MPI_Request *request) {
#ifdef MPICH
    if (polled) {
        any_polled = true;
        return PMPIX_Grequest_start(query_transfer, release_transfer, cancel_transfer, poll_transfer, await_transfers, t, request);
    }
#endif
    (void) polled;
    return PMPI_Grequest_start(query_transfer, release_transfer, cancel_transfer, t, request);
}

// start_transfer returns NULL if the host has no request to give.
transfer *start_transfer(const access_call *call, bool polled) {
    MPI_Request *request = call->request;
    transfer *t = calloc(1, sizeof *t);
    if (!t || start_request(t, polled, request) != MPI_SUCCESS) {
        free(t);
        return NULL;
    }
    t->owners = 2;
    t->file = call->handle;
    t->request = *request;
    return t;
}

void finish_transfer(transfer *t, MPI_Count bytes, int code, uintptr_t failure) {
    t->bytes = bytes;
    t->code = code;
    t->failure = failure;
    MPI_Request request = t->request;
    release_transfer(t);
    PMPI_Grequest_complete(request);
}

// discard_transfer leaves a null request for a call that did not start. Both pointers may be null.
void discard_transfer(transfer *t, MPI_Request *request) {
    if (t) {
        finish_transfer(t, 0, MPI_SUCCESS, 0);
        PMPI_Request_free(request);
    }
    if (request) *request = MPI_REQUEST_NULL;
}

static int report_one(watch failed, int code, MPI_Status *status) {
    if (status && status != MPI_STATUS_IGNORE) status->MPI_SOURCE = status->MPI_TAG = MPI_UNDEFINED;
    raise_error(failed.file, failed.code);
    return code ? code : failed.code;
}

static int report_many(watch failed, int code, MPI_Status *statuses, int count) {
    for (int i = 0; statuses != MPI_STATUSES_IGNORE && i < count; i++) {
        MPI_Status *status = &statuses[i];
        if (status->MPI_TAG == failed.mark) {
            status->MPI_ERROR = status->MPI_SOURCE;
            status->MPI_SOURCE = status->MPI_TAG = MPI_UNDEFINED;
        } else if (code == MPI_SUCCESS) {
            status->MPI_ERROR = MPI_SUCCESS;
        }
    }
    raise_error(failed.file, failed.code);
    return code ? code : MPI_ERR_IN_STATUS;
}

// Each name goes on to the next definition of the same name, so a profiler still sees the call.
#define WATCH_AS(symbol, parameters, arguments, report) \
    PUBLIC int symbol parameters {                      \
        watch failed = {0}, *outer = watching;          \
        watching = &failed;                             \
        int code = NEXT(symbol) arguments;              \
        watching = outer;                               \
        return failed.code ? report : code;             \
    }
#define WATCH(name, ...) WATCH_AS(MPI_##name, __VA_ARGS__) WATCH_AS(PMPI_##name, __VA_ARGS__)

WATCH(Wait, (MPI_Request *request, MPI_Status *status), (request, status), report_one(failed, code, status))
WATCH(Test, (MPI_Request *request, int *flag, MPI_Status *status), (request, flag, status),
      report_one(failed, code, status))
WATCH(Waitany, (int count, MPI_Request requests[], int *index, MPI_Status *status), (count, requests, index, status),
      report_one(failed, code, status))
WATCH(Testany, (int count, MPI_Request requests[], int *index, int *flag, MPI_Status *status),
      (count, requests, index, flag, status), report_one(failed, code, status))
WATCH(Waitall, (int count, MPI_Request requests[], MPI_Status *statuses), (count, requests, statuses),
      report_many(failed, code, statuses, count))
WATCH(Testall, (int count, MPI_Request requests[], int *flag, MPI_Status *statuses), (count, requests, flag, statuses),
      (*flag ? report_many(failed, code, statuses, count) : code))
WATCH(Waitsome, (int count, MPI_Request requests[], int *done, int indices[], MPI_Status *statuses),
      (count, requests, done, indices, statuses), report_many(failed, code, statuses, *done))
WATCH(Testsome, (int count, MPI_Request requests[], int *done, int indices[], MPI_Status *statuses),
      (count, requests, done, indices, statuses), report_many(failed, code, statuses, *done))
