//go:build mpi

// The way through Go costs more than a small read from the page cache. So where the engine has said
// that an access is one pread or pwrite, it is made here. After anything but plain success the engine
// does the whole access again.
#include <unistd.h>

#include "_cgo_export.h"

// A longer access may be worth doing beside the program, which the engine decides.
enum { NONBLOCKING_LIMIT = 32 << 10 };

void hand_back_pointer(file_slot *slot) {
    descriptor *d = &slot->descriptor;
    if (d->pointer_state == pointer_moved) {
        enter();
        gompioSeek(slot->object, d->pointer, MPI_SEEK_SET); // This cannot fail: the position has been checked.
    }
    d->pointer_state = pointer_unknown;
}

static bool is_known(const descriptor *d) { return __atomic_load_n(&d->known, __ATOMIC_ACQUIRE); }

static bool locate(const descriptor *d, MPI_Offset position, int64_t *at) {
    return position >= 0 && !__builtin_mul_overflow(position, d->etype_size, at) &&
           !__builtin_add_overflow(*at, d->displacement, at) && *at < INT64_MAX / 2;
}

bool seek_directly(file_slot *slot, MPI_Offset offset, int whence) {
    descriptor *d = &slot->descriptor;
    int64_t at;
    if (!is_known(d) || !d->lends_pointer || whence != MPI_SEEK_SET || !locate(d, offset, &at)) return false;
    d->pointer = offset;
    d->pointer_state = pointer_moved;
    return true;
}

static bool borrow_pointer(file_slot *slot) {
    descriptor *d = &slot->descriptor;
    if (d->lends_pointer && d->pointer_state == pointer_unknown) {
        enter();
        if (gompioGetPosition(slot->object, &d->pointer) == MPI_SUCCESS) d->pointer_state = pointer_known;
    }
    return d->pointer_state != pointer_unknown;
}

bool access_directly(file_slot *slot, access_call *call, const known_type *type) {
    bool writing = false, explicit = false;
    switch (call->kind) {
    case call_write_at: case call_iwrite_at: writing = explicit = true; break;
    case call_read_at: case call_iread_at: explicit = true; break;
    case call_write: case call_iwrite: writing = true; break;
    case call_read: case call_iread: break;
    default: return false;
    }
    descriptor *d = &slot->descriptor;
    if (!type || !type->dense) return false;
    if (!is_known(d)) {
        call->descriptor = d;
        return false;
    }
    int64_t bytes, at, limit = writing ? d->write_limit : d->read_limit;
    if (call->nonblocking && limit > NONBLOCKING_LIMIT) limit = NONBLOCKING_LIMIT;
    if (__builtin_mul_overflow(call->count, type->size, &bytes) || bytes <= 0 || bytes > limit || bytes % d->etype_size) return false;
    if (!(explicit || borrow_pointer(slot)) || !locate(d, explicit ? call->offset : d->pointer, &at)) return false;
    void *buffer = (void *) call->buffer;
    if ((writing ? pwrite(d->fd, buffer, bytes, at) : pread(d->fd, buffer, bytes, at)) != bytes) return false;
    if (!explicit) d->pointer += bytes / d->etype_size, d->pointer_state = pointer_moved;
    call->bytes = bytes;
    return true;
}
