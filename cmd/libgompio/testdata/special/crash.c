// The program crashes in its own code, after a file call.
#define RANKS 1
#include "case.h"

void run(void) {
    open_file(RW);
    *(volatile int *) 8 = 1;
}
