// Go's monitor thread would wake every 70 us while the program makes calls. It gets timer slack, and
// no other thread does. Reading another thread's slack takes CAP_SYS_NICE.
#define RANKS 1
#include <dirent.h>
#include <sys/prctl.h>

#include "case.h"

static long number_after(const char *label, const char *thread, const char *file) {
    char name[300], text[4096] = "";
    snprintf(name, sizeof name, "/proc/%s/%s", thread, file);
    FILE *f = fopen(name, "r");
    if (f) fread(text, 1, sizeof text - 1, f), fclose(f);
    const char *at = strstr(text, label);
    return at ? atol(at + strlen(label)) : -1;
}

void run(void) {
    open_file(RW);
    for (int i = 0; i < 500000; i++) MPI_File_write_at_all(fh, 0, &i, 1, MPI_INT, &st);
    long slowed = 0, sleeps_of_slowed = 0;
    DIR *threads = opendir("/proc/self/task");
    for (struct dirent *thread; (thread = readdir(threads));) {
        if (number_after("", thread->d_name, "timerslack_ns") <= prctl(PR_GET_TIMERSLACK)) continue;
        slowed++, sleeps_of_slowed = number_after("\nvoluntary_ctxt_switches:", thread->d_name, "status");
    }
    eq("threads with more slack than the program's", slowed, 1);
    eq("that one keeps waking", sleeps_of_slowed > 10, 1);
    MPI_File_close(&fh);
}
