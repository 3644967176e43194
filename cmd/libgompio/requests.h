// The requests of nonblocking calls.
#ifndef GOMPIO_REQUESTS_H
#define GOMPIO_REQUESTS_H

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

// An io_request is the state behind one of the host's generalized requests.
typedef struct io_request io_request;
struct io_request {
    MPI_Request handle;
    MPI_File file;
    bool collective;

    // Go sets these. object is its handle of the access, and 0 once bytes and code hold the result.
    uintptr_t object;
    bool finished;
    MPI_Count bytes;
    int code;

    bool completed; // the host has been told
    bool claimed;   // by a wait or test call under way
    bool peeked;    // that call has reported it, and has not freed it
    int owners;
    uint64_t serial;
    io_request *same_bucket;
};

// requests.c
extern int tracked_requests;
io_request *new_request(MPI_File file);
void publish_request(io_request *r, MPI_Request *handle);
void discard_request(io_request *r);
void complete_request(io_request *r);
void release_request(io_request *r);
int claim_requests(int count, const MPI_Request handles[], io_request *found[]);
void unclaim_requests(int count, const MPI_Request handles[], io_request *found[]);
void fill_status(MPI_Status *status, MPI_Count bytes);

#pragma GCC visibility pop
#endif
