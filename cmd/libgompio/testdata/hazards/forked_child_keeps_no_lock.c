/* A lock lasts as long as any process has its descriptor. So a forked child, which may outlive a rank
   that is killed in atomic mode, must not have it. Here the rank locks through that descriptor and loses it. */
#define _GNU_SOURCE
#define RANKS 1
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include "case.h"

static int descriptor_of_file(void) {
    struct stat file, other;
    stat(path, &file);
    for (int fd = 0; fd < 4096; fd++)
        if (!fstat(fd, &other) && other.st_ino == file.st_ino && other.st_dev == file.st_dev) return fd;
    return -1;
}

void run(void) {
    open_file(RW);
    OK(MPI_File_write_at(fh, 0, "abcd", 4, MPI_BYTE, &st));
    struct flock lock = {.l_type = F_WRLCK, .l_len = 4};
    eq("lock", fcntl(descriptor_of_file(), F_OFD_SETLK, &lock), 0);
    int ready[2], end[2];
    char byte;
    eq("pipes", pipe(ready) || pipe(end), 0);
    pid_t child = fork();
    if (child == 0) _exit(write(ready[1], "", 1) != 1 || read(end[0], &byte, 1) != 1);
    eq("the child runs", read(ready[0], &byte, 1), 1);
    close_file();
    int fd = open(path, O_RDWR);
    eq("the lock is free while the child lives", fcntl(fd, F_OFD_SETLK, &lock), 0);
    close(fd);
    eq("the child ends", write(end[1], "", 1) == 1 && waitpid(child, NULL, 0) == child, 1);
}
