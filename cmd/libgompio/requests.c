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
    int owners;        // the host, gompio and a watch: MPICH lets go of a freed request before it is complete
    bool watched;
    transfer *next; // in the watch
};

// The failed transfers that the host looked at during one wait or test call.
typedef struct {
    transfer *failed;
    int mark; // the tag in their statuses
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
    if (!t->code || !watching) return MPI_SUCCESS;
    if (!t->watched) {
        if (!watching->failed) watching->mark = new_mark();
        __atomic_add_fetch(&t->owners, 1, __ATOMIC_RELAXED);
        t->watched = true;
        t->next = watching->failed;
        watching->failed = t;
    }
    status->MPI_SOURCE = t->code;
    status->MPI_TAG = watching->mark;
    return MPI_SUCCESS;
}

static int release_transfer(void *state) {
    transfer *t = state;
    if (__atomic_sub_fetch(&t->owners, 1, __ATOMIC_ACQ_REL)) return MPI_SUCCESS;
    if (t->failure) gompioForget(t->failure);
    free(t);
    return MPI_SUCCESS;
}

// A transfer always runs to its end, which MPI_Cancel allows.
static int cancel_transfer(void *state, int complete) {
    (void) state, (void) complete;
    return MPI_SUCCESS;
}

static bool any_polled;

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

// discard_transfer takes back the request of a call that did not start.
void discard_transfer(transfer *t, MPI_Request *request) {
    finish_transfer(t, 0, MPI_SUCCESS, 0);
    PMPI_Request_free(request);
}

// end_watch lets go of the failed transfers. If the call completed them, their files' handlers hear of it.
static void end_watch(watch seen, bool completed) {
    enter();
    for (transfer *t = seen.failed, *next; t; t = next) {
        MPI_File file = t->file;
        int code = t->code;
        next = t->next;
        t->watched = false;
        if (completed && t->failure) gompioFailureReported(t->failure);
        release_transfer(t);
        if (completed) raise_error(file, code);
    }
}

static int report_one(watch seen, int code, MPI_Status *status) {
    if (status && status != MPI_STATUS_IGNORE) status->MPI_SOURCE = status->MPI_TAG = MPI_UNDEFINED;
    if (!code) code = seen.failed->code;
    end_watch(seen, true);
    return code;
}

static int report_many(watch seen, int code, MPI_Status *statuses, int count) {
    for (int i = 0; statuses != MPI_STATUSES_IGNORE && i < count; i++) {
        MPI_Status *status = &statuses[i];
        if (status->MPI_TAG == seen.mark) {
            status->MPI_ERROR = status->MPI_SOURCE;
            status->MPI_SOURCE = status->MPI_TAG = MPI_UNDEFINED;
        } else if (code == MPI_SUCCESS) {
            status->MPI_ERROR = MPI_SUCCESS;
        }
    }
    end_watch(seen, true);
    return code ? code : MPI_ERR_IN_STATUS;
}

// MPICH's MPI_Testall also looks at requests that it leaves for a later call.
static int report_none(watch seen, int code) {
    end_watch(seen, false);
    return code;
}

// A host with no progress hook does not poll in MPI_Request_get_status, so a loop on it would never end.
static MPI_Request after_polling(MPI_Request request) {
    if (any_polled) gompioPoll();
    return request;
}

// Each name goes on to the next definition of the same name, so a profiler still sees the call.
#define WATCH_AS(symbol, parameters, arguments, report) \
    PUBLIC int symbol parameters {                      \
        watch seen = {0}, *outer = watching;            \
        watching = &seen;                               \
        int code = NEXT(symbol) arguments;              \
        watching = outer;                               \
        return seen.failed ? report : code;             \
    }
#define WATCH(name, ...) WATCH_AS(MPI_##name, __VA_ARGS__) WATCH_AS(PMPI_##name, __VA_ARGS__)

WATCH(Request_get_status, (MPI_Request request, int *flag, MPI_Status *status), (after_polling(request), flag, status),
      report_one(seen, code, status))
WATCH(Wait, (MPI_Request *request, MPI_Status *status), (request, status), report_one(seen, code, status))
WATCH(Test, (MPI_Request *request, int *flag, MPI_Status *status), (request, flag, status),
      report_one(seen, code, status))
WATCH(Waitany, (int count, MPI_Request requests[], int *index, MPI_Status *status), (count, requests, index, status),
      report_one(seen, code, status))
WATCH(Testany, (int count, MPI_Request requests[], int *index, int *flag, MPI_Status *status),
      (count, requests, index, flag, status), report_one(seen, code, status))
WATCH(Waitall, (int count, MPI_Request requests[], MPI_Status *statuses), (count, requests, statuses),
      report_many(seen, code, statuses, count))
WATCH(Testall, (int count, MPI_Request requests[], int *flag, MPI_Status *statuses), (count, requests, flag, statuses),
      (*flag ? report_many(seen, code, statuses, count) : report_none(seen, code)))
WATCH(Waitsome, (int count, MPI_Request requests[], int *done, int indices[], MPI_Status *statuses),
      (count, requests, done, indices, statuses), report_many(seen, code, statuses, *done))
WATCH(Testsome, (int count, MPI_Request requests[], int *done, int indices[], MPI_Status *statuses),
      (count, requests, done, indices, statuses), report_many(seen, code, statuses, *done))
