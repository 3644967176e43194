// The program shows how far it got without a file call.
#define RANKS 1
#include "case.h"

void run(void) {
    puts("messages work");
    open_file(RW);
    close_file();
}
