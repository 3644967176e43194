// libc's calls on files. Each returns its result, or the negated errno.
#pragma once
#pragma GCC visibility push(hidden)

enum { REPLACED_ANY = 1, REPLACED_VECTORS = 2 };

// Says which of libc's functions another library has replaced.
int gompio_posix_replaced(void);
// Has a forked child close the descriptor, until gompio_posix_close.
void gompio_posix_track(int fd);

long gompio_posix_open(const char *name, int flags, unsigned mode);
long gompio_posix_close(int fd);
long gompio_posix_pread(int fd, char *bytes, long length, long offset);
long gompio_posix_pwrite(int fd, const char *bytes, long length, long offset);
long gompio_posix_preadv(int fd, const char *vectors, int count, long offset);
long gompio_posix_pwritev(int fd, const char *vectors, int count, long offset);
long gompio_posix_seek_end(int fd);
long gompio_posix_ftruncate(int fd, long size);
long gompio_posix_fsync(int fd);
long gompio_posix_fdatasync(int fd);
long gompio_posix_unlink(const char *name);
long gompio_posix_rename(const char *old_name, const char *new_name);

#pragma GCC visibility pop
