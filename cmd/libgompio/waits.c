//go:build mpi

// Wrappers of the calls that wait for, test and free requests. Each drives gompio's requests among its
// arguments, tells the host which have finished, makes the host's call, and then reports failures to
// the files' handlers. So a request is completed only on the application's thread, and needs no hook.
#include <sched.h>
#include <time.h>

#include "_cgo_export.h"

// A batch is the requests of one call.
typedef struct {
    int count;
    const MPI_Request *handles;
    io_request **ours; // for each handle; NULL where it is the host's own
    io_request *few[64];
} batch;

static void free_batch(batch *b) {
    if (b->ours != b->few) free(b->ours);
}

// begin_batch returns how many of the requests are gompio's, or -1 if memory is short.
static int begin_batch(batch *b, int count, const MPI_Request handles[]) {
    if (count <= 0 || !handles) return 0;
    b->count = count;
    b->handles = handles;
    b->ours = count <= (int) (sizeof b->few / sizeof *b->few) ? b->few : malloc(count * sizeof *b->ours);
    if (!b->ours) return -1;
    int claimed = claim_requests(count, handles, b->ours);
    if (claimed) enter();
    else free_batch(b);
    return claimed;
}

static bool lacks_result(io_request *const list[], int count) {
    for (int i = 0; i < count; i++)
        if (list[i] && list[i]->object) return true;
    return false;
}

// complete_finished reports whether any request has finished.
static bool complete_finished(const batch *b) {
    bool any = false;
    for (int i = 0; i < b->count; i++)
        if (b->ours[i] && b->ours[i]->finished) complete_request(b->ours[i]), any = true;
    return any;
}

static void wait_for_all(const batch *b) {
    gompioWait(b->ours, b->count);
    complete_finished(b);
}

static bool poll_all(const batch *b) {
    gompioPoll(b->ours, b->count);
    return complete_finished(b);
}

// wait_for_oldest waits, unless that could keep the caller from another request that finishes first.
static bool wait_for_oldest(const batch *b) {
    io_request *oldest = NULL;
    for (int i = 0; i < b->count; i++) {
        io_request *r = b->ours[i];
        if (b->handles[i] == MPI_REQUEST_NULL) continue;
        if (!r || r->finished || (oldest && (r->file != oldest->file || r->collective != oldest->collective))) return false;
        if (!oldest || r->serial < oldest->serial) oldest = r;
    }
    gompioWait(&oldest, 1);
    complete_request(oldest);
    return true;
}

// give_way leaves the core to the worker, which has the requests by now.
static void give_way(int tries) {
    enum { YIELDS = 200, NAP_NS = 50000 };
    if (tries < YIELDS) sched_yield();
    else nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
}

// An outcome is what the host's call returned.
typedef struct {
    int code;
    int count;            // of the requests that it may have reported
    const int *indices;   // which these are, or NULL for the first ones
    MPI_Status *statuses; // one for each, or NULL
    bool many;            // errors go in the statuses
    bool keeps;           // it frees no request, and has reported all that count says
} outcome;

static io_request **reported(const batch *b, const outcome *o, int k) { return &b->ours[o->indices ? o->indices[k] : k]; }

// keep_reported ends the claims, and leaves in the batch a reference to each request that was reported.
static void keep_reported(batch *b, const outcome *o) {
    unclaim_requests(b->count, b->handles, b->ours);
    for (int k = 0; o->keeps && k < o->count; k++) {
        io_request *r = *reported(b, o, k);
        if (r) __atomic_add_fetch(&r->owners, 1, __ATOMIC_RELAXED), r->peeked = true;
    }
    for (int i = 0; i < b->count; i++) {
        io_request *r = b->ours[i];
        if (r && !r->peeked && b->handles[i] != MPI_REQUEST_NULL) b->ours[i] = NULL;
        if (r) r->peeked = false;
    }
}

// end_batch puts the results in the statuses, and returns the code of the call.
static int end_batch(batch *b, outcome o) {
    keep_reported(b, &o);
    if (lacks_result(b->ours, b->count)) gompioWait(b->ours, b->count);
    for (int k = 0; k < o.count; k++) {
        io_request *r = *reported(b, &o, k);
        if (!r) continue;
        if (o.statuses) fill_status(&o.statuses[k], r->bytes);
        int code = r->code ? raise_error(r->file, r->code) : MPI_SUCCESS;
        release_request(r);
        if (code && !o.code) {
            for (int j = 0; o.many && o.statuses && j < o.count; j++) o.statuses[j].MPI_ERROR = MPI_SUCCESS;
            o.code = o.many ? MPI_ERR_IN_STATUS : code;
        }
        if (code && o.many && o.statuses) o.statuses[k].MPI_ERROR = code;
    }
    free_batch(b);
    return o.code;
}

// one is the outcome of a call that reports at most the request at index.
static outcome one(const batch *b, int code, const int *index, MPI_Status *status) {
    bool valid = index && *index >= 0 && *index < b->count;
    return (outcome){code, valid, index, status == MPI_STATUS_IGNORE ? NULL : status};
}

static outcome all(const batch *b, int code, MPI_Status *statuses) {
    return (outcome){code, b->count, NULL, statuses == MPI_STATUSES_IGNORE ? NULL : statuses, true};
}

static outcome some(const batch *b, int code, const int *done, const int *indices, MPI_Status *statuses) {
    outcome o = all(b, code, statuses);
    int error_class = MPI_ERR_IN_STATUS;
    if (code) PMPI_Error_class(code, &error_class);
    o.count = error_class == MPI_ERR_IN_STATUS && *done > 0 ? *done : 0;
    o.indices = indices;
    return o;
}

// keeping adapts an outcome to the MPI_Request_get_status calls. A null flag means that it is always set.
static outcome keeping(outcome o, const int *flag) {
    if (o.code && !o.many) o.count = 0;
    if (flag && !*flag) o.count = 0;
    o.keeps = true;
    return o;
}

static int wait_for_any(batch *b, __typeof__(MPI_Waitany) *next, MPI_Request requests[], int *index, MPI_Status *status) {
    int code = MPI_SUCCESS, flag = 0;
    for (int tries = 0; !code && !flag; tries++) {
        if (wait_for_oldest(b) || poll_all(b)) return next(b->count, requests, index, status);
        give_way(tries);
        code = NEXT(PMPI_Testany)(b->count, requests, index, &flag, status);
    }
    return code;
}

static int wait_for_some(batch *b, __typeof__(MPI_Waitsome) *next, MPI_Request requests[], int *done, int indices[],
                         MPI_Status *statuses) {
    wait_for_oldest(b);
    for (int tries = 0; !poll_all(b); give_way(tries++)) {
        int code = NEXT(PMPI_Testsome)(b->count, requests, done, indices, statuses);
        if (code || *done) return code;
    }
    return next(b->count, requests, done, indices, statuses);
}

// WATCH wraps a call on `count` requests. While gompio tracks none, it costs a load and a jump.
#define WATCH(name, parameters, arguments, count, requests, ...)                                       \
    static __attribute__((noinline)) int watch_##name(int (*next) parameters LIST parameters) {        \
        batch batch, *b = &batch;                                                                      \
        int claimed = begin_batch(b, count, requests);                                                 \
        if (claimed < 0) return refuse(MPI_FILE_NULL, MPI_ERR_NO_MEM, #name, "out of memory");         \
        if (claimed == 0) return next arguments;                                                       \
        __VA_ARGS__;                                                                                   \
    }                                                                                                  \
    WRAP(name, parameters,                                                                             \
         return __atomic_load_n(&tracked_requests, __ATOMIC_RELAXED) ? watch_##name(next LIST arguments) : next arguments)

// DRIVE wraps a call that needs only `drive` before the host's, whose result is then `code`.
#define DRIVE(name, parameters, arguments, count, requests, drive, outcome) \
    WATCH(name, parameters, arguments, count, requests, drive(b); int code = next arguments; return end_batch(b, outcome))

static const int first = 0;

DRIVE(Wait, (MPI_Request *request, MPI_Status *status), (request, status), 1, request, wait_for_all, one(b, code, &first, status))
DRIVE(Waitall, (int count, MPI_Request requests[], MPI_Status *statuses), (count, requests, statuses), count, requests,
      wait_for_all, all(b, code, statuses))
WATCH(Waitany, (int count, MPI_Request requests[], int *index, MPI_Status *status), (count, requests, index, status),
      count, requests, int code = wait_for_any(b, next, requests, index, status); return end_batch(b, one(b, code, index, status)))
WATCH(Waitsome, (int count, MPI_Request requests[], int *done, int indices[], MPI_Status *statuses),
      (count, requests, done, indices, statuses), count, requests,
      int code = wait_for_some(b, next, requests, done, indices, statuses); return end_batch(b, some(b, code, done, indices, statuses)))

DRIVE(Test, (MPI_Request *request, int *flag, MPI_Status *status), (request, flag, status), 1, request, poll_all,
      one(b, code, &first, status))
DRIVE(Testall, (int count, MPI_Request requests[], int *flag, MPI_Status *statuses), (count, requests, flag, statuses),
      count, requests, poll_all, all(b, code, statuses))
DRIVE(Testany, (int count, MPI_Request requests[], int *index, int *flag, MPI_Status *status),
      (count, requests, index, flag, status), count, requests, poll_all, one(b, code, index, status))
DRIVE(Testsome, (int count, MPI_Request requests[], int *done, int indices[], MPI_Status *statuses),
      (count, requests, done, indices, statuses), count, requests, poll_all, some(b, code, done, indices, statuses))

DRIVE(Request_get_status, (MPI_Request request, int *flag, MPI_Status *status), (request, flag, status), 1, &request,
      poll_all, keeping(one(b, code, &first, status), flag))

DRIVE(Request_get_status_all, (int count, const MPI_Request requests[], int *flag, MPI_Status *statuses),
      (count, requests, flag, statuses), count, requests, poll_all, keeping(all(b, code, statuses), flag))
DRIVE(Request_get_status_any, (int count, const MPI_Request requests[], int *index, int *flag, MPI_Status *status),
      (count, requests, index, flag, status), count, requests, poll_all, keeping(one(b, code, index, status), flag))
DRIVE(Request_get_status_some, (int count, const MPI_Request requests[], int *done, int indices[], MPI_Status *statuses),
      (count, requests, done, indices, statuses), count, requests, poll_all, keeping(some(b, code, done, indices, statuses), NULL))

// The access of a freed request goes on, and its file reports a failure at the next sync or close.
static int free_request(batch *b, __typeof__(MPI_Request_free) *next, MPI_Request *request) {
    io_request *r = b->ours[0];
    complete_request(r);
    int code = next(request);
    unclaim_requests(1, request, b->ours);
    if (*request != MPI_REQUEST_NULL) return code;
    if (r->object) gompioForget(r->object);
    release_request(r);
    return code;
}

WATCH(Request_free, (MPI_Request *request), (request), 1, request, return free_request(b, next, request))
