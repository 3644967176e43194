// The loader is the libgompio.so of the release archive. It has the symbols of all the builds in the
// folder gompio beside it. Once the process has an MPI, each is one jump into the build for that MPI.
// scripts/release compiles it, with the symbols listed in symbols.h as X(name).
#include <stdbool.h>
#include <stdlib.h>

#include "../find.h"

#define PUBLIC __attribute__((visibility("default")))

// No function has more than these arguments, or one that is neither an integer nor a pointer.
#define PARAMETERS long a, long b, long c, long d, long e, long f, long g, long h
#define ARGUMENTS a, b, c, d, e, f, g, h
typedef long function(PARAMETERS);

static function *resolve(function **target, const char *name);

#define X(name)                                                                                          \
    static function first_##name, *target_##name = first_##name;                                         \
    static long first_##name(PARAMETERS) { return resolve(&target_##name, #name)(ARGUMENTS); }           \
    PUBLIC function jump_##name __asm__(#name);                                                          \
    long jump_##name(PARAMETERS) { return __atomic_load_n(&target_##name, __ATOMIC_ACQUIRE)(ARGUMENTS); }
#include "symbols.h"
#undef X

static const struct {
    const char *name;
    function **target;
} symbols[] = {
#define X(name) {#name, &target_##name},
#include "symbols.h"
};

// next_definition returns the definition that the loader hides, or NULL.
static void *next_definition(const char *name) { return dlsym(RTLD_NEXT, name) ?: find_local(name); }

static void *build;

// own_symbol returns NULL for what the build does not define itself.
static void *own_symbol(void *library, const char *name) {
    void *address = dlsym(library, name);
    return address && library_of(address) == library_of(dlsym(library, "gompio_start")) ? address : NULL;
}

// load may run on several threads at once, which then do the same.
static void load(void) {
    if (__atomic_load_n(&build, __ATOMIC_ACQUIRE)) return;
    mpi_library host = find_mpi();
    if (!host.path) return;
    if (!strcmp(host.abi, "unknown"))
        stop("there is no build for the ABI of %s; build libgompio with the program's mpicc", host.path);
    char path[PATH_MAX + 32];
    if (!realpath(library_of(symbols), path)) stop("cannot find %s again: %m", library_of(symbols));
    sprintf(strrchr(path, '/'), "/gompio/%s.so", host.abi);
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (!library) stop("cannot load the build for %s: %s", host.path, dlerror());
    void (*start)(void *(*next)(const char *)) = dlsym(library, "gompio_start");
    start(next_definition);
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++) {
        function *own = own_symbol(library, symbols[i].name);
        if (own) __atomic_store_n(symbols[i].target, own, __ATOMIC_RELEASE);
    }
    dlerror();
    __atomic_store_n(&build, library, __ATOMIC_RELEASE);
}

// resolve serves a symbol's first call. One that no build has taken goes on to the next library.
static function *resolve(function **target, const char *name) {
    function *first = *target;
    if (strcasestr(name, "mpi")) load();
    function *next = (build ? own_symbol(build, name) : NULL) ?: next_definition(name);
    if (!next && build) next = ((function *(*) (const char *)) dlsym(build, "gompio_stand_in"))(name);
    if (!next) stop("the program called %s, which none of its libraries defines", name);
    dlerror();
    __atomic_compare_exchange_n(target, &first, next, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED);
    return next;
}

// Python and other programs that load MPI later get their build at their first call.
__attribute__((constructor)) static void at_load(void) { load(); }
