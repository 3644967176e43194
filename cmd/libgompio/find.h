// Finding the MPI library of a process, and its ABI. The library and the loader share this.
#ifndef GOMPIO_FIND_H
#define GOMPIO_FIND_H

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

__attribute__((noreturn, format(printf, 1, 2))) static inline void stop(const char *format, ...) {
    char text[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    dprintf(STDERR_FILENO, "gompio: %s\n", text);
    _exit(1);
}

// library_of returns the path of the file that holds address.
static inline const char *library_of(const void *address) {
    Dl_info info;
    return dladdr(address, &info) ? info.dli_fname : "an unknown library";
}

typedef struct {
    int skip;
    char path[PATH_MAX];
} nth_library;

static inline int copy_nth_path(struct dl_phdr_info *library, size_t size, void *state) {
    (void) size;
    nth_library *nth = state;
    if (nth->skip-- > 0) return 0;
    snprintf(nth->path, sizeof nth->path, "%s", library->dlpi_name);
    return 1;
}

// find_local looks for a symbol in the libraries that were loaded with RTLD_LOCAL, as Python loads
// its modules, and keeps the one that has it loaded. It passes over the global definition.
static inline void *find_local(const char *name) {
    void *global = dlsym(RTLD_DEFAULT, name);
    nth_library nth;
    for (int i = 1; nth.skip = i, dl_iterate_phdr(copy_nth_path, &nth); i++) { // dlopen may not be called within it
        void *library = dlopen(nth.path, RTLD_LAZY | RTLD_NOLOAD);
        if (!library) continue;
        void *address = dlsym(library, name);
        if (address && address != global && !dlsym(library, "gompio_start")) return address;
        dlclose(library);
    }
    dlerror(); // The failures above are not the program's.
    return NULL;
}

typedef struct {
    const char *path; // NULL if the process has no MPI
    const char *abi;  // the name of the build that fits, or "unknown"
} mpi_library;

// find_mpi makes the library's symbols global, if they are not.
static inline mpi_library find_mpi(void) {
    void *address = dlsym(RTLD_DEFAULT, "PMPI_Comm_rank") ?: find_local("PMPI_Comm_rank");
    if (!address) return (mpi_library){0};
    mpi_library found = {library_of(address), "unknown"};
    void *library = dlopen(found.path, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
    const char *slash = strrchr(found.path, '/');
    if (strstr(slash ?: found.path, "libmpi_abi")) found.abi = "mpi-abi"; // The standard fixes the name.
    else if (dlsym(library, "ompi_mpi_instance_null")) found.abi = "openmpi5";
    else if (dlsym(library, "ompi_mpi_comm_world")) found.abi = "openmpi4";
    else if (dlsym(library, "MPIR_Dup_fn")) found.abi = "mpich";
    dlerror();
    return found;
}

#endif
