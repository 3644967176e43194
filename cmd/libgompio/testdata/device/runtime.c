// Stands in for CUDA's driver and for HIP. The host may not touch its device memory, which only the
// copy functions reach, through a second mapping.
#define _GNU_SOURCE
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SIZE = 256 << 20, CONTEXT = 0x1234, INVALID_VALUE = 1, INVALID_CONTEXT = 201, ILLEGAL_ADDRESS = 700 };
static char *visible, *hidden;
static __thread int pushed, last_error;

// The test reads and sets these.
long copies, largest_copy, failing;

char *device_memory(char **backdoor) {
    int fd = memfd_create("device", 0);
    if (ftruncate(fd, SIZE)) return NULL;
    *backdoor = hidden = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return visible = mmap(NULL, SIZE, PROT_NONE, MAP_SHARED, fd, 0);
}

static int on_device(const char *p) { return visible && p >= visible && p < visible + SIZE; }
static char *reach(char *p) { return on_device(p) ? hidden + (p - visible) : p; }

static int copy(char *to, size_t to_pitch, char *from, size_t from_pitch, size_t width, size_t rows) {
    if (failing) return ILLEGAL_ADDRESS;
    if (to_pitch < width || from_pitch < width) return INVALID_VALUE;
    __atomic_add_fetch(&copies, 1, __ATOMIC_RELAXED);
    if ((long) (width * rows) > largest_copy) largest_copy = width * rows;
    for (size_t i = 0; i < rows; i++) memcpy(reach(to) + i * to_pitch, reach(from) + i * from_pitch, width);
    return 0;
}

int cuPointerGetAttribute(void *value, int attribute, char *p) {
    if (!on_device(p)) return INVALID_VALUE;
    if (attribute == 1) *(uintptr_t *) value = p < visible + SIZE / 2 ? CONTEXT : 0; // the rest is a pool's
    else *(int *) value = attribute == 2 ? 2 : 0;
    return 0;
}

int cuDevicePrimaryCtxRetain(uintptr_t *context, int ordinal) { return *context = CONTEXT, ordinal; }
int cuCtxPushCurrent_v2(uintptr_t context) { return context == CONTEXT ? pushed++, 0 : INVALID_CONTEXT; }
int cuCtxPopCurrent_v2(uintptr_t *context) { return pushed--, 0; }
int cuStreamSynchronize(void *stream) { return pushed ? 0 : INVALID_CONTEXT; }
int cuMemcpy(char *to, char *from, size_t size) { return pushed ? copy(to, size, from, size, size, 1) : INVALID_CONTEXT; }

typedef struct {
    size_t srcXInBytes, srcY;
    int srcMemoryType;
    char *srcHost, *srcDevice, *srcArray;
    size_t srcPitch, dstXInBytes, dstY;
    int dstMemoryType;
    char *dstHost, *dstDevice, *dstArray;
    size_t dstPitch, WidthInBytes, Height;
} CUDA_MEMCPY2D;

int cuMemcpy2DUnaligned_v2(const CUDA_MEMCPY2D *c) {
    if (!pushed) return INVALID_CONTEXT;
    return copy(c->dstMemoryType == 1 ? c->dstHost : c->dstDevice, c->dstPitch,
                c->srcMemoryType == 1 ? c->srcHost : c->srcDevice, c->srcPitch, c->WidthInBytes, c->Height);
}

int hipPointerGetAttribute(void *value, int attribute, char *p) {
    return on_device(p) ? cuPointerGetAttribute(value, attribute, p) : (last_error = INVALID_VALUE);
}

int hipPeekAtLastError(void) { return last_error; }
int hipGetLastError(void) { return __atomic_exchange_n(&last_error, 0, __ATOMIC_RELAXED); }
int hipMemcpy(char *to, char *from, size_t size, int kind) { return copy(to, size, from, size, size, 1); }

int hipMemcpy2D(char *to, size_t to_pitch, char *from, size_t from_pitch, size_t width, size_t rows, int kind) {
    return copy(to, to_pitch, from, from_pitch, width, rows);
}
