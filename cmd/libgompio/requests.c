//go:build mpi

// Nonblocking calls give generalized requests of the host's. Those whose results are still in
// the engine are tracked in a table, where waits.c finds them.
#include <pthread.h>

#include "library.h"

void fill_status(MPI_Status *status, MPI_Count bytes) {
    if (!status || status == MPI_STATUS_IGNORE) return;
    PMPI_Status_set_elements_x(status, MPI_BYTE, bytes);
    PMPI_Status_set_cancelled(status, 0);
}

// The host hears of no failure: it would drop the class, and call a communicator's handler, which is
// fatal by default.
static int query_request(void *state, MPI_Status *status) {
    fill_status(status, ((io_request *) state)->bytes);
    status->MPI_SOURCE = status->MPI_TAG = MPI_UNDEFINED;
    status->MPI_ERROR = MPI_SUCCESS;
    return MPI_SUCCESS;
}

void release_request(io_request *r) {
    if (__atomic_sub_fetch(&r->owners, 1, __ATOMIC_ACQ_REL) == 0) free(r);
}

static int free_request(void *state) {
    release_request(state);
    return MPI_SUCCESS;
}

// An access always runs to its end, which MPI_Cancel allows.
static int cancel_request(void *state, int complete) {
    (void) state, (void) complete;
    return MPI_SUCCESS;
}

// new_request returns NULL if the host has none to give.
io_request *new_request(MPI_File file) {
    io_request *r = malloc(sizeof *r);
    if (!r) return NULL;
    *r = (io_request){.file = file, .owners = 1};
    if (PMPI_Grequest_start(query_request, free_request, cancel_request, r, &r->handle) == MPI_SUCCESS) return r;
    free(r);
    return NULL;
}

void complete_request(io_request *r) {
    if (r->completed) return;
    r->completed = true;
    PMPI_Grequest_complete(r->handle);
}

// discard_request takes back the request of a call that did not start.
void discard_request(io_request *r) {
    complete_request(r);
    NEXT(PMPI_Request_free)(&(MPI_Request){r->handle});
}

// The table has a bucket for each request, if memory allows. No MPI call is made under its lock.
enum { FIRST_BITS = 8 };
static io_request *first_buckets[1 << FIRST_BITS], **buckets = first_buckets;
static int bucket_bits = FIRST_BITS;
static uint64_t serial;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
int tracked_requests;

static io_request **bucket_of(MPI_Request handle) {
    return &buckets[(uintptr_t) handle * 0x9e3779b97f4a7c15u >> (64 - bucket_bits)];
}

static void insert(io_request *r) {
    io_request **bucket = bucket_of(r->handle);
    r->same_bucket = *bucket;
    *bucket = r;
}

static void grow(void) {
    size_t count = (size_t) 1 << bucket_bits;
    io_request **old = buckets, **larger = calloc(2 * count, sizeof *larger);
    if (!larger) return;
    buckets = larger;
    bucket_bits++;
    for (size_t i = 0; i < count; i++)
        for (io_request *r = old[i], *next; r; r = next) next = r->same_bucket, insert(r);
    if (old != first_buckets) free(old);
}

// publish_request hands the application the request of a call that has started.
void publish_request(io_request *r, MPI_Request *handle) {
    *handle = r->handle;
    if (!r->object) {
        complete_request(r);
        return;
    }
    r->owners++;
    pthread_mutex_lock(&lock);
    if (tracked_requests >> bucket_bits) grow();
    r->serial = serial++;
    insert(r);
    __atomic_store_n(&tracked_requests, tracked_requests + 1, __ATOMIC_RELAXED);
    pthread_mutex_unlock(&lock);
}

// claim_requests puts in found the tracked request of each handle, or NULL, and returns how many
// there are. Others pass over a claimed one: the host may reuse its handle before the claim ends, and
// a profiler's MPI_Wait comes back as PMPI_Wait.
int claim_requests(int count, const MPI_Request handles[], io_request *found[]) {
    int claimed = 0;
    pthread_mutex_lock(&lock);
    for (int i = 0; i < count; i++) {
        io_request *r = handles[i] == MPI_REQUEST_NULL ? NULL : *bucket_of(handles[i]);
        while (r && (r->handle != handles[i] || r->claimed)) r = r->same_bucket;
        if ((found[i] = r)) r->claimed = true, claimed++;
    }
    pthread_mutex_unlock(&lock);
    return claimed;
}

// unclaim_requests stops tracking those whose handles have turned null. The caller must release these.
void unclaim_requests(int count, const MPI_Request handles[], io_request *found[]) {
    pthread_mutex_lock(&lock);
    for (int i = 0; i < count; i++) {
        io_request *r = found[i];
        if (!r) continue;
        r->claimed = false;
        if (handles[i] != MPI_REQUEST_NULL) continue;
        io_request **link = bucket_of(r->handle);
        while (*link != r) link = &(*link)->same_bucket;
        *link = r->same_bucket;
        __atomic_store_n(&tracked_requests, tracked_requests - 1, __ATOMIC_RELAXED);
    }
    pthread_mutex_unlock(&lock);
}
