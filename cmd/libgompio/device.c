//go:build mpi

// CUDA is reached through its driver, since nvcc links the runtime statically and hides its names.
// The declarations here are the few that are needed of cuda.h and hip_runtime_api.h.
#include "device.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { ATTRIBUTE_CONTEXT = 1, ATTRIBUTE_MEMORY_TYPE = 2, ATTRIBUTE_ORDINAL = 9 };
enum { CUDA_HOST = 1, CUDA_DEVICE = 2, CUDA_UNIFIED = 4, HIP_MEMCPY_DEFAULT = 4 };

typedef struct {
    size_t x, y;
    int memory_type;
    void *host;
    uintptr_t device;
    void *array;
    size_t pitch;
} cuda_rows;

typedef struct {
    cuda_rows from, to;
    size_t width, height;
} cuda_copy;

static int (*cuPointerGetAttribute)(void *, int, uintptr_t);
static int (*cuDevicePrimaryCtxRetain)(uintptr_t *, int);
static int (*cuCtxPushCurrent_v2)(uintptr_t);
static int (*cuCtxPopCurrent_v2)(uintptr_t *);
static int (*cuMemcpy)(uintptr_t, uintptr_t, size_t);
static int (*cuMemcpy2DUnaligned_v2)(const cuda_copy *);
static int (*cuStreamSynchronize)(void *);

static int (*hipPointerGetAttribute)(void *, int, uintptr_t);
static int (*hipPeekAtLastError)(void);
static int (*hipGetLastError)(void);
static int (*hipMemcpy)(uintptr_t, uintptr_t, size_t, int);
static int (*hipMemcpy2D)(uintptr_t, size_t, uintptr_t, size_t, size_t, size_t, int);

#define BIND(name) (name = dlsym(library, #name))

static bool bind_cuda(void *library) {
    return BIND(cuPointerGetAttribute) && BIND(cuDevicePrimaryCtxRetain) && BIND(cuCtxPushCurrent_v2) &&
           BIND(cuCtxPopCurrent_v2) && BIND(cuMemcpy) && BIND(cuMemcpy2DUnaligned_v2) && BIND(cuStreamSynchronize);
}

static bool bind_rocm(void *library) {
    return BIND(hipPointerGetAttribute) && BIND(hipPeekAtLastError) && BIND(hipGetLastError) && BIND(hipMemcpy) &&
           BIND(hipMemcpy2D);
}

typedef struct {
    const char *name;
    char path[4096];
} search;

static int match_library(struct dl_phdr_info *library, size_t size, void *argument) {
    (void) size;
    search *s = argument;
    const char *slash = strrchr(library->dlpi_name, '/');
    if (strncmp(slash ? slash + 1 : library->dlpi_name, s->name, strlen(s->name)) != 0) return 0;
    return snprintf(s->path, sizeof s->path, "%s", library->dlpi_name);
}

// bind_loaded looks by name, as runtimes are loaded with RTLD_LOCAL. The reference keeps the library loaded.
static bool bind_loaded(const char *name, bool (*bind)(void *library)) {
    search s = {name};
    void *library = dl_iterate_phdr(match_library, &s) ? dlopen(s.path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    return library && bind(library);
}

static int count_loads(struct dl_phdr_info *library, size_t size, void *loads) {
    (void) size;
    *(unsigned long long *) loads = library->dlpi_adds;
    return 1;
}

// A program may load a runtime at any time, so each call asks the loader whether anything is new.
int loaded_runtimes(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static unsigned long long loads_seen;
    static int runtimes;
    unsigned long long loads = 0;
    dl_iterate_phdr(count_loads, &loads);
    if (loads != __atomic_load_n(&loads_seen, __ATOMIC_ACQUIRE)) {
        pthread_mutex_lock(&lock);
        int found = runtimes;
        if (!(found & runtime_cuda) && bind_loaded("libcuda.so", bind_cuda)) found |= runtime_cuda;
        if (!(found & runtime_rocm) && bind_loaded("libamdhip64", bind_rocm)) found |= runtime_rocm;
        __atomic_store_n(&runtimes, found, __ATOMIC_RELEASE);
        __atomic_store_n(&loads_seen, loads, __ATOMIC_RELEASE);
        pthread_mutex_unlock(&lock);
    }
    return __atomic_load_n(&runtimes, __ATOMIC_ACQUIRE);
}

static bool is_cuda(uintptr_t address, uintptr_t *context) {
    int type = 0, ordinal;
    if (cuPointerGetAttribute(&type, ATTRIBUTE_MEMORY_TYPE, address) || type != CUDA_DEVICE) return false;
    // Memory from a pool, or mapped by the program itself, belongs to no context.
    if ((cuPointerGetAttribute(context, ATTRIBUTE_CONTEXT, address) || !*context) &&
        !cuPointerGetAttribute(&ordinal, ATTRIBUTE_ORDINAL, address))
        cuDevicePrimaryCtxRetain(context, ordinal);
    return true;
}

// ROCm 6 renumbered the memory types. In every release 0 is the host's, and any other is safe to copy.
static bool is_rocm(uintptr_t address) {
    int type = 0, earlier = hipPeekAtLastError();
    if (!hipPointerGetAttribute(&type, ATTRIBUTE_MEMORY_TYPE, address)) return type != 0;
    if (!earlier) hipGetLastError(); // or the program would take this failure for its own
    return false;
}

device device_of(uintptr_t address) {
    int runtimes = loaded_runtimes();
    uintptr_t context = 0;
    if (runtimes & runtime_cuda && is_cuda(address, &context)) return (device){runtime_cuda, context};
    return (device){runtimes & runtime_rocm && is_rocm(address) ? runtime_rocm : 0};
}

static int copy_cuda(uintptr_t context, const cuda_copy *c, bool to_device) {
    int code = cuCtxPushCurrent_v2(context);
    if (code) return code;
    code = c->height == 1 ? cuMemcpy(c->to.device, c->from.device, c->width) : cuMemcpy2DUnaligned_v2(c);
    if (!code && to_device) code = cuStreamSynchronize(NULL); // the copy returns once it has read the host's bytes
    cuCtxPopCurrent_v2(&context);
    return code;
}

static int copy_rocm(const cuda_copy *c) {
    if (c->height == 1) return hipMemcpy(c->to.device, c->from.device, c->width, HIP_MEMCPY_DEFAULT);
    return hipMemcpy2D(c->to.device, c->to.pitch, c->from.device, c->from.pitch, c->width, c->height, HIP_MEMCPY_DEFAULT);
}

int copy_device(device d, void *host, uintptr_t address, size_t width, size_t rows, size_t pitch, bool to_device) {
    cuda_rows near = {.memory_type = CUDA_HOST, .host = host, .device = (uintptr_t) host, .pitch = width};
    cuda_rows far = {.memory_type = CUDA_UNIFIED, .device = address, .pitch = pitch};
    cuda_copy c = {to_device ? near : far, to_device ? far : near, width, rows};
    return d.runtime == runtime_cuda ? copy_cuda(d.context, &c, to_device) : copy_rocm(&c);
}
