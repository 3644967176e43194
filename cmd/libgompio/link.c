//go:build mpi

// The library's dealings with the dynamic linker. It names no libmpi and refers to MPI weakly (see
// weak.h), so it loads anywhere, and fills in those references once the process has an MPI.
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

#include "find.h"
#include "guest.h"

#if defined MPI_ABI_VERSION
#define ABI "mpi-abi"
#elif defined OPEN_MPI && OMPI_MAJOR_VERSION >= 5
#define ABI "openmpi5"
#elif defined OPEN_MPI
#define ABI "openmpi4"
#elif defined MPICH
#define ABI "mpich"
#else
#define ABI "unknown"
#endif

// The runtime's C code would export this name, and so take the place of the program's own.
__asm__(".weak fatalf\n.hidden fatalf");

// The linker defines these in every shared library.
extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));
extern const char _etext[] __attribute__((visibility("hidden")));
#define BASE ((uintptr_t) &__ehdr_start)

bool in_this_library(uintptr_t address) { return address >= BASE && address < (uintptr_t) _etext; }

static uintptr_t dynamic_value(ElfW(Sxword) tag) {
    const ElfW(Dyn) *entry = _DYNAMIC;
    while (entry->d_tag != DT_NULL && entry->d_tag != tag) entry++;
    return entry->d_tag == DT_NULL ? 0 : entry->d_un.d_val;
}

// glibc has added the library's base to some entries, and not to others.
static void *dynamic_address(ElfW(Sxword) tag) {
    uintptr_t address = dynamic_value(tag);
    return (void *) (address < BASE ? BASE + address : address);
}

// protect_tables sets the access to the tables that became read-only once the library was loaded.
static void protect_tables(int access) {
    const ElfW(Phdr) *segments = (const void *) (BASE + __ehdr_start.e_phoff);
    uintptr_t page = -(uintptr_t) getpagesize();
    for (int i = 0; i < __ehdr_start.e_phnum; i++) {
        uintptr_t start = BASE + segments[i].p_vaddr, end = (start + segments[i].p_memsz) & page;
        if (segments[i].p_type == PT_GNU_RELRO && mprotect((void *) (start & page), end - (start & page), access))
            stop("cannot link %s: %s", library_of(&__ehdr_start), strerror(errno));
    }
}

static void do_nothing(int argc, char **argv, char **environment) { (void) argc, (void) argv, (void) environment; }

// take_later_constructors keeps the constructors after the running one from being called, and returns them.
size_t take_later_constructors(constructor *running, constructor ***taken) {
    constructor **next = dynamic_address(DT_INIT_ARRAY), **end = next + dynamic_value(DT_INIT_ARRAYSZ) / sizeof *next;
    while (*next++ != running) {}
    size_t count = end - next;
    if (!(*taken = malloc(count * sizeof *next))) stop("out of memory");
    memcpy(*taken, next, count * sizeof *next);
    protect_tables(PROT_READ | PROT_WRITE);
    while (next < end) *next++ = do_nothing;
    protect_tables(PROT_READ);
    return count;
}

// bind_weak repeats the relocations of one table for the weak symbols that the process now has.
static void bind_weak(ElfW(Sxword) table, ElfW(Sxword) size) {
    const ElfW(Sym) *symbols = dynamic_address(DT_SYMTAB);
    const char *names = dynamic_address(DT_STRTAB);
    const ElfW(Rela) *r = dynamic_address(table), *end = r + dynamic_value(size) / sizeof *r;
    for (; r < end; r++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(r->r_info)];
        if (symbol->st_shndx != SHN_UNDEF || ELF64_ST_BIND(symbol->st_info) != STB_WEAK) continue;
        const char *name = names + symbol->st_name;
        char *address = strcasestr(name, "mpi") ? dlsym(RTLD_DEFAULT, name) : NULL;
        if (address) *(char **) (BASE + r->r_offset) = address + r->r_addend;
    }
    dlerror();
}

// The handles of two ABIs differ, so the first call with the wrong one would crash.
static void check_abi(mpi_library host) {
    if (!strcmp(host.abi, ABI) || (!strcmp(host.abi, "openmpi5") && !strcmp(ABI, "openmpi4"))) return;
    stop("%s was built for another MPI (" ABI "), but this program uses %s (%s); "
         "start it with \"gompio exec\", or rebuild the library with the program's mpicc",
         library_of(&__ehdr_start), host.path, host.abi);
}

// bind_host reports whether the process has an MPI. Until it has said so, MPI's symbols may be null.
bool bind_host(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool bound;
    if (__atomic_load_n(&bound, __ATOMIC_ACQUIRE)) return true;
    mpi_library host = find_mpi();
    if (!host.path) return false;
    check_abi(host);
    pthread_mutex_lock(&lock);
    if (!bound) {
        protect_tables(PROT_READ | PROT_WRITE);
        bind_weak(DT_RELA, DT_RELASZ);
        bind_weak(DT_JMPREL, DT_PLTRELSZ);
        protect_tables(PROT_READ);
        __atomic_store_n(&bound, true, __ATOMIC_RELEASE);
    }
    pthread_mutex_unlock(&lock);
    return true;
}

void require_host(void) {
    if (!bind_host()) stop("the program made a file call, but has loaded no MPI library");
}

// The loader, if it loaded this library, is the one that has a place in the order of lookup.
static void *(*next_of_loader)(const char *name);

PUBLIC void gompio_start(void *(*next)(const char *name)) {
    next_of_loader = next;
    require_host();
    start_early();
}

bool takes_file_calls(void) { return in_this_library((uintptr_t) dlsym(RTLD_DEFAULT, "PMPI_File_open")); }

void *next_symbol(void **cache, const char *name) {
    void *address = __atomic_load_n(cache, __ATOMIC_ACQUIRE);
    if (__builtin_expect(address != NULL, 1)) return address;
    if (strcasestr(name, "mpi")) bind_host();
    address = next_of_loader ? next_of_loader(name) : dlsym(RTLD_NEXT, name) ?: find_local(name);
    if (!address && !(address = gompio_stand_in(name))) stop("the program called %s, which none of its libraries defines", name);
    __atomic_store_n(cache, address, __ATOMIC_RELEASE);
    return address;
}
