// What Go cannot do with libfabric by itself: its calls are inline functions over tables.
#include <netinet/in.h>
#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <stdbool.h>

enum { FABRIC_NAME_BYTES = 256, FABRIC_BATCH = 16 };

// A slot is one registered buffer, for one operation at a time.
typedef struct {
    struct fi_context2 context; // first, so that a completion's context is the slot
    char *bytes;
} fabric_slot;

typedef struct {
    struct fi_info *info;
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_av *addresses;
    struct fid_cq *queue;
    struct fid_ep *endpoint;
    struct fid_mr *region;
    fabric_slot *slots;
    char *memory;
    size_t slot_bytes;
    uint64_t tag;
    const char *failed_call;
    char name[FABRIC_NAME_BYTES];
    size_t name_bytes;
} fabric;

typedef struct {
    int slot;
    int error; // positive
    size_t bytes;
} fabric_completion;

// All return 0 or a count, or a negated libfabric error.
int fabric_list(bool one_machine, struct fi_info **list);
int fabric_open(fabric *f, const struct fi_info *info, int slots, size_t slot_bytes, uint64_t tag);
void fabric_close(fabric *f);
int fabric_resolve(fabric *f, const void *name, fi_addr_t *address);
int fabric_send(fabric *f, int slot, size_t bytes, fi_addr_t to);
int fabric_receive(fabric *f, int slot);
int fabric_poll(fabric *f, fabric_completion done[FABRIC_BATCH]);
