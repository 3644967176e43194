//go:build ofi

#include "fabric.h"

#include <rdma/fi_cm.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>
#include <signal.h>
#include <stdlib.h>

// Some providers install signal handlers, which would run on a goroutine's stack and crash.
static const int guarded[] = {SIGSEGV, SIGBUS, SIGILL, SIGABRT, SIGINT, SIGTERM};
enum { GUARDED = sizeof guarded / sizeof *guarded };

static void save_handlers(struct sigaction saved[GUARDED])
{
    for (int i = 0; i < GUARDED; i++) sigaction(guarded[i], NULL, &saved[i]);
}

static void restore_handlers(const struct sigaction saved[GUARDED])
{
    for (int i = 0; i < GUARDED; i++) sigaction(guarded[i], &saved[i], NULL);
}

int fabric_list(bool one_machine, struct fi_info **list)
{
    struct sigaction saved[GUARDED];
    struct fi_info *hints = fi_allocinfo();
    if (!hints) return -FI_ENOMEM;
    hints->caps = FI_TAGGED | (one_machine ? 0 : FI_REMOTE_COMM);
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    save_handlers(saved);
    int err = fi_getinfo(FI_VERSION(1, 9), NULL, NULL, 0, hints, list);
    restore_handlers(saved);
    fi_freeinfo(hints);
    return err;
}

#define TRY(call, ...) \
    do { \
        int err = call(__VA_ARGS__); \
        if (err) return f->failed_call = #call, err; \
    } while (0)

static int open_endpoint(fabric *f, int slots)
{
    struct fi_av_attr addresses = {.type = f->info->domain_attr->av_type};
    struct fi_cq_attr queue = {.format = FI_CQ_FORMAT_MSG, .size = 2 * slots};
    TRY(fi_fabric, f->info->fabric_attr, &f->fabric, NULL);
    TRY(fi_domain, f->fabric, f->info, &f->domain, NULL);
    TRY(fi_av_open, f->domain, &addresses, &f->addresses, NULL);
    TRY(fi_cq_open, f->domain, &queue, &f->queue, NULL);
    TRY(fi_endpoint, f->domain, f->info, &f->endpoint, NULL);
    TRY(fi_ep_bind, f->endpoint, &f->addresses->fid, 0);
    TRY(fi_ep_bind, f->endpoint, &f->queue->fid, FI_TRANSMIT | FI_RECV);
    TRY(fi_enable, f->endpoint);
    f->name_bytes = sizeof f->name;
    TRY(fi_getname, &f->endpoint->fid, f->name, &f->name_bytes);
    return 0;
}

static int register_memory(fabric *f, size_t bytes)
{
    int mode = f->info->domain_attr->mr_mode;
    if (!(mode & FI_MR_LOCAL)) return 0;
    TRY(fi_mr_reg, f->domain, f->memory, bytes, FI_SEND | FI_RECV, 0, 0, 0, &f->region, NULL);
    if (!(mode & FI_MR_ENDPOINT)) return 0;
    TRY(fi_mr_bind, f->region, &f->endpoint->fid, 0);
    TRY(fi_mr_enable, f->region);
    return 0;
}

int fabric_open(fabric *f, const struct fi_info *info, int slots, size_t slot_bytes, uint64_t tag)
{
    struct sigaction saved[GUARDED];
    f->slot_bytes = slot_bytes, f->tag = tag;
    f->info = fi_dupinfo(info);
    f->slots = calloc(slots, sizeof *f->slots);
    f->memory = calloc(slots, slot_bytes);
    if (!f->info || !f->slots || !f->memory) return f->failed_call = "calloc", -FI_ENOMEM;
    for (int i = 0; i < slots; i++) f->slots[i].bytes = f->memory + i * slot_bytes;
    save_handlers(saved);
    int err = open_endpoint(f, slots);
    restore_handlers(saved);
    return err ? err : register_memory(f, slots * slot_bytes);
}

void fabric_close(fabric *f)
{
    if (f->endpoint) fi_close(&f->endpoint->fid);
    if (f->region) fi_close(&f->region->fid);
    if (f->queue) fi_close(&f->queue->fid);
    if (f->addresses) fi_close(&f->addresses->fid);
    if (f->domain) fi_close(&f->domain->fid);
    if (f->fabric) fi_close(&f->fabric->fid);
    if (f->info) fi_freeinfo(f->info);
    free(f->slots), free(f->memory);
}

int fabric_resolve(fabric *f, const void *name, fi_addr_t *address)
{
    int inserted = fi_av_insert(f->addresses, name, 1, address, 0, NULL);
    return inserted == 1 ? 0 : inserted < 0 ? inserted : -FI_EADDRNOTAVAIL;
}

static void *descriptor(fabric *f) { return f->region ? fi_mr_desc(f->region) : NULL; }

int fabric_send(fabric *f, int slot, size_t bytes, fi_addr_t to)
{
    return fi_tsend(f->endpoint, f->slots[slot].bytes, bytes, descriptor(f), to, f->tag, &f->slots[slot]);
}

int fabric_receive(fabric *f, int slot)
{
    return fi_trecv(f->endpoint, f->slots[slot].bytes, f->slot_bytes, descriptor(f), FI_ADDR_UNSPEC, f->tag, 0,
                    &f->slots[slot]);
}

int fabric_poll(fabric *f, fabric_completion done[FABRIC_BATCH])
{
    struct fi_cq_msg_entry entries[FABRIC_BATCH];
    struct fi_cq_err_entry failure = {0};
    int count = fi_cq_read(f->queue, entries, FABRIC_BATCH);
    if (count == -FI_EAVAIL && (count = fi_cq_readerr(f->queue, &failure, 0)) == 1) {
        if (!failure.op_context) return 0; // of no operation of ours
        done[0] = (fabric_completion) {(fabric_slot *) failure.op_context - f->slots, abs(failure.err), 0};
        return 1;
    }
    for (int i = 0; i < count; i++)
        done[i] = (fabric_completion) {(fabric_slot *) entries[i].op_context - f->slots, 0, entries[i].len};
    return count == -FI_EAGAIN || count == -FI_EINTR ? 0 : count;
}
