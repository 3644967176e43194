// A library that counts the calls of libc on case.dat, as Darshan does, and prints them at exit.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static char is_case[1 << 16];
static long opens, bytes_read, bytes_written, syncs;

#define REAL(name) ((__typeof__(&name)) dlsym(RTLD_NEXT, #name))

#define OPEN(name)                                                                   \
    int name(const char *path, int flags, ...) {                                     \
        va_list rest;                                                                \
        va_start(rest, flags);                                                       \
        int fd = REAL(name)(path, flags, va_arg(rest, int));                         \
        va_end(rest);                                                                \
        if (fd >= 0) opens += is_case[fd & 0xffff] = strstr(path, "case.dat") != NULL; \
        return fd;                                                                   \
    }
OPEN(open)
OPEN(open64)

#define TRANSFER(name, buffer, total)                             \
    ssize_t name(int fd, buffer data, size_t size, off_t at) {    \
        ssize_t n = REAL(name)(fd, data, size, at);               \
        if (n > 0 && is_case[fd & 0xffff]) total += n;            \
        return n;                                                 \
    }
TRANSFER(pread, void *, bytes_read)
TRANSFER(pread64, void *, bytes_read)
TRANSFER(pwrite, const void *, bytes_written)
TRANSFER(pwrite64, const void *, bytes_written)

int fsync(int fd) { return syncs += is_case[fd & 0xffff], REAL(fsync)(fd); }
int fdatasync(int fd) { return syncs += is_case[fd & 0xffff], REAL(fdatasync)(fd); }

__attribute__((destructor)) static void report(void) {
    if (opens) printf("libc: read %ld written %ld syncs %ld\n", bytes_read, bytes_written, syncs);
}
