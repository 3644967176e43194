// A preloaded library that counts libc's calls on one file, as Darshan does. If the file's name starts
// with /virtual/ it also serves it, as UnifyFS does, through descriptors that the kernel does not know.
// Like many such libraries it has no vectored calls.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(&name)) dlsym(RTLD_NEXT, #name))
enum { VIRTUAL = 1 << 24 };

atomic_long opens, closes, bytes_read, bytes_written, syncs, truncations, unlinks;
static int watched = -1;

static const char *real_name(const char *name) { return strncmp(name, "/virtual/", 9) ? name : name + 8; }
static int real(int fd) { return fd >= VIRTUAL ? fd - VIRTUAL : fd; }

static long counted(atomic_long *counter, int fd, long amount, long result) {
    if (fd == watched && result >= 0) *counter += amount;
    return result;
}

int open(const char *name, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int fd = NEXT(open)(real_name(name), flags, va_arg(rest, int));
    va_end(rest);
    if (fd >= 0 && real_name(name) != name) fd += VIRTUAL;
    if (fd >= 0 && strstr(name, "/watched")) watched = fd, opens++;
    return fd;
}

int close(int fd) {
    if (fd == watched) watched = -1, closes++;
    return NEXT(close)(real(fd));
}

ssize_t pread(int fd, void *p, size_t length, off_t offset) {
    ssize_t n = NEXT(pread)(real(fd), p, length, offset);
    return counted(&bytes_read, fd, n, n);
}

ssize_t pwrite(int fd, const void *p, size_t length, off_t offset) {
    ssize_t n = NEXT(pwrite)(real(fd), p, length, offset);
    return counted(&bytes_written, fd, n, n);
}

off_t lseek(int fd, off_t offset, int whence) { return NEXT(lseek)(real(fd), offset, whence); }
int fsync(int fd) { return counted(&syncs, fd, 1, NEXT(fsync)(real(fd))); }
int ftruncate(int fd, off_t size) { return counted(&truncations, fd, 1, NEXT(ftruncate)(real(fd), size)); }

int unlink(const char *name) {
    unlinks += strstr(name, "/watched") != NULL;
    return NEXT(unlink)(real_name(name));
}
