//go:build mpi

// File handles. A handle is a number, not an address, so a stale or made-up one is recognised
// without being followed.
#include <pthread.h>

#include "guest.h"

enum { SLOTS = 1 << 16, GENERATIONS = 1 << 15 };

// The upper half of every C handle. No pointer looks like it.
static const uintptr_t mark = (uintptr_t) 0x676f6d70 << 32;

static file_slot slots[SLOTS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

// reserve_slot returns NULL when every slot is taken.
file_slot *reserve_slot(void) {
    file_slot *slot = NULL;
    pthread_mutex_lock(&lock);
    for (int i = 0; i < SLOTS && !slot; i++) {
        if (slots[i].number) continue;
        slot = &slots[i];
        slot->generation = slot->generation % (GENERATIONS - 1) + 1;
        slot->number = slot->generation * SLOTS + i;
    }
    pthread_mutex_unlock(&lock);
    return slot;
}

void release_slot(file_slot *slot) {
    pthread_mutex_lock(&lock);
    slot->object = 0;
    slot->number = 0;
    pthread_mutex_unlock(&lock);
}

static MPI_File from_number(int number) {
    return number ? (MPI_File) (mark | (uint32_t) number) : MPI_FILE_NULL;
}

static bool is_marked(MPI_File handle) { return ((uintptr_t) handle & ~(uintptr_t) UINT32_MAX) == mark; }

static int to_number(MPI_File handle) { return is_marked(handle) ? (int) (uintptr_t) handle : 0; }

MPI_File handle_of(const file_slot *slot) { return from_number(slot->number); }

// slot_of returns NULL unless handle is an open file.
file_slot *slot_of(MPI_File handle) {
    int number = to_number(handle);
    file_slot *slot = &slots[number & (SLOTS - 1)];
    return slot->number == number && slot->object ? slot : NULL;
}

// is_foreign reports whether the host's own engine may have made handle.
bool is_foreign(MPI_File handle) { return handle && handle != MPI_FILE_NULL && !is_marked(handle); }

// In the standard ABI, a predefined handle's number is its value.
#ifdef MPI_ABI_VERSION
#define NULL_NUMBER ((int) (uintptr_t) MPI_FILE_NULL)
#else
#define NULL_NUMBER 0
#endif

int file_number(MPI_File handle) { return to_number(handle) ?: NULL_NUMBER; }

static MPI_File file_of(int number) {
    require_host();
    return from_number(number == NULL_NUMBER ? 0 : number);
}

// Every build has both pairs, since the loader does.
EXPORT(int, File_c2f, MPI_File fh) { return file_number(fh); }
EXPORT(MPI_File, File_f2c, int fh) { return file_of(fh); }
EXPORT(int, File_toint, MPI_File fh) { return file_number(fh); }
EXPORT(MPI_File, File_fromint, int fh) { return file_of(fh); }
