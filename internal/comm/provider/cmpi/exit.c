//go:build mpi

// MPICH tells its launcher that a rank has finalized only in an atexit handler, and a Go program
// runs none. The launcher would take the first rank that ends for a failure, and kill the others.
#include <dlfcn.h>
#include <link.h>

#include "host.h"

#ifdef MPICH

void __cxa_finalize(void *library);

// A library's handlers are filed under its __dso_handle, a hidden word that points to itself.
// Any other such word has no handlers.
static int run_handlers(struct dl_phdr_info *library, size_t size, void *function) {
    (void) size;
    bool is_host = false;
    for (int i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        is_host |= segment->p_type == PT_LOAD && (uintptr_t) function - library->dlpi_addr - segment->p_vaddr < segment->p_memsz;
    }
    for (int i = 0; is_host && i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W)) continue;
        uintptr_t start = library->dlpi_addr + segment->p_vaddr;
        for (void **word = (void **) (start & -sizeof *word); (uintptr_t) (word + 1) <= start + segment->p_filesz; word++)
            if (*word == word) __cxa_finalize(word);
    }
    return is_host;
}

void cmpi_run_exit_handlers(void) { dl_iterate_phdr(run_handlers, dlsym(RTLD_DEFAULT, "PMPI_Finalized")); }

#else

void cmpi_run_exit_handlers(void) {}

#endif
