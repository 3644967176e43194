//go:build mpi && cgo && linux

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "calls_libc.h"

static bool replaced(void *function) {
    Dl_info found;
    if (!dladdr(function, &found) || !found.dli_fname) return false; // a static program
    const char *slash = strrchr(found.dli_fname, '/'), *library = slash ? slash + 1 : found.dli_fname;
    const char *const own[] = {"libc.so", "libc-2.", "libpthread.so", "libpthread-2.", "ld-musl"};
    for (size_t i = 0; i < sizeof own / sizeof *own; i++)
        if (!strncmp(library, own[i], strlen(own[i]))) return false;
    return true;
}

int gompio_posix_replaced(void) {
    if (replaced(preadv) && replaced(pwritev)) return REPLACED_ANY | REPLACED_VECTORS;
    return replaced(pread) || replaced(pwrite) || replaced(preadv) || replaced(pwritev) || replaced(fsync) ? REPLACED_ANY : 0;
}

// One bit for each descriptor, up to Linux's usual ceiling. Untouched pages cost nothing.
enum { WORD_BITS = 64, WORDS = (1 << 20) / WORD_BITS };
static atomic_ulong tracked[WORDS];
static atomic_int words_in_use;

// Go does not run in a forked child, so nothing there can use these descriptors.
static void close_tracked(void) {
    for (int word = 0; word < words_in_use; word++)
        for (unsigned long bits = atomic_exchange(&tracked[word], 0); bits; bits &= bits - 1)
            syscall(SYS_close, word * WORD_BITS + __builtin_ctzl(bits));
}

static void watch_forks(void) { pthread_atfork(NULL, NULL, close_tracked); }

void gompio_posix_track(int fd) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int word = fd / WORD_BITS;
    if (word >= WORDS) return;
    pthread_once(&once, watch_forks);
    for (int seen = words_in_use; seen <= word && !atomic_compare_exchange_weak(&words_in_use, &seen, word + 1);) continue;
    tracked[word] |= 1UL << fd % WORD_BITS;
}

static long result(long n) { return n < 0 ? -(errno ? errno : EIO) : n; }

long gompio_posix_close(int fd) {
    if (fd / WORD_BITS < words_in_use) tracked[fd / WORD_BITS] &= ~(1UL << fd % WORD_BITS);
    return result(close(fd));
}

long gompio_posix_open(const char *name, int flags, unsigned mode) { return result(open(name, flags, mode)); }
long gompio_posix_pread(int fd, char *bytes, long length, long offset) { return result(pread(fd, bytes, length, offset)); }
long gompio_posix_pwrite(int fd, const char *bytes, long length, long offset) { return result(pwrite(fd, bytes, length, offset)); }
long gompio_posix_seek_end(int fd) { return result(lseek(fd, 0, SEEK_END)); }
long gompio_posix_ftruncate(int fd, long size) { return result(ftruncate(fd, size)); }
long gompio_posix_fsync(int fd) { return result(fsync(fd)); }
long gompio_posix_fdatasync(int fd) { return result(fdatasync(fd)); }
long gompio_posix_unlink(const char *name) { return result(unlink(name)); }
long gompio_posix_rename(const char *old_name, const char *new_name) { return result(rename(old_name, new_name)); }

long gompio_posix_preadv(int fd, const char *vectors, int count, long offset) {
    return result(preadv(fd, (const struct iovec *) vectors, count, offset));
}

long gompio_posix_pwritev(int fd, const char *vectors, int count, long offset) {
    return result(pwritev(fd, (const struct iovec *) vectors, count, offset));
}
