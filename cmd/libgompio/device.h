// The memory of GPUs, reached through whichever runtime the program has loaded.
#ifndef GOMPIO_DEVICE_H
#define GOMPIO_DEVICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

enum { runtime_cuda = 1, runtime_rocm = 2 };

typedef struct {
    int runtime;       // 0 for memory of the host
    uintptr_t context; // CUDA's
} device;

// loaded_runtimes returns a set of runtime_ bits. It never loads one.
int loaded_runtimes(void);
device device_of(uintptr_t address);
// copy_device copies rows that are packed in host and `pitch` apart at address. Any thread may call
// it. It returns the runtime's error code.
int copy_device(device d, void *host, uintptr_t address, size_t width, size_t rows, size_t pitch, bool to_device);

#pragma GCC visibility pop
#endif
