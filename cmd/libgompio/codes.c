//go:build mpi

// Error codes and their messages. Codes from MPI_Add_error_code would mean nothing on another rank,
// so a code is made from the error alone, and MPI_Error_string looks its message up here.
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "guest.h"

enum { KEPT = 512, ROOM = MPI_MAX_ERROR_STRING };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int codes[KEPT];
static char messages[KEPT][ROOM];
static unsigned oldest;

#if defined MPICH && !defined MPI_ABI_VERSION
// MPICH's codes have the class in their low bits, and tell its errors apart in bits 19 to 29.
enum { CODES_ARE_CLASSES = false };

static int code_for(int error_class, const char *message) {
    uint32_t hash = 0;
    while (*message) hash = (hash ^ (unsigned char) *message++) * 16777619;
    return error_class | (1 + hash % 2047) << 19;
}

static int class_of(int code) { return code & 0x7f; }
#else
enum { CODES_ARE_CLASSES = true };

static int code_for(int error_class, const char *message) { return (void) message, error_class; }
static int class_of(int code) { return code; }
#endif

static bool continues_character(char byte) { return (byte & 0xc0) == 0x80; }

// abridge copies a message into room bytes. It drops from the middle, since the cause comes last.
static void abridge(char *to, int room, const char *message) {
    int length = strlen(message), head = room / 4;
    if (length < room) {
        strcpy(to, message);
        return;
    }
    const char *tail = message + length - (room - head - sizeof "...");
    while (head > 0 && continues_character(message[head])) head--;
    while (continues_character(*tail)) tail++;
    snprintf(to, room, "%.*s...%s", head, message, tail);
}

static int find_code(int code) {
    for (int i = 0; i < KEPT; i++)
        if (codes[i] == code) return i;
    return -1;
}

// error_code returns a code of that class for which MPI_Error_string gives message. It does not call MPI.
int error_code(int error_class, const char *message) {
    int code = code_for(error_class, message);
    pthread_mutex_lock(&lock);
    int i = find_code(code);
    if (i < 0) i = oldest++ % KEPT;
    codes[i] = code;
    abridge(messages[i], ROOM, message);
    pthread_mutex_unlock(&lock);
    return code;
}

bool recall_message(int code, char message[ROOM]) {
    pthread_mutex_lock(&lock);
    int i = code ? find_code(code) : -1;
    if (i >= 0) strcpy(message, messages[i]);
    pthread_mutex_unlock(&lock);
    return i >= 0;
}

// A code of another rank's error has no message here, and gets the text of its class.
static int host_code(int code) {
    enum { INSTANCE = 2047 << 19 };
    return (code & ~INSTANCE) == class_of(code) ? class_of(code) : code;
}

EXPORT(int, Error_string, int code, char *text, int *length) {
    int failure = NEXT(PMPI_Error_string)(host_code(code), text, length);
    char message[ROOM];
    if (failure || !recall_message(code, message)) return failure;
    int start = 0;
    if (CODES_ARE_CLASSES) { // The code may as well be that of another call.
        start = *length < ROOM / 4 ? *length : ROOM / 4;
        start += sprintf(text + start, "; last in a file call: ");
    }
    abridge(text + start, ROOM - start, message);
    *length = strlen(text);
    return MPI_SUCCESS;
}

#if defined MPICH && !defined MPI_ABI_VERSION
// MPICH's fatal handler would call such a code invalid, and could not give its message.
EXPORT(int, Comm_call_errhandler, MPI_Comm comm, int code) {
    __typeof__(&PMPI_Comm_call_errhandler) next = NEXT(PMPI_Comm_call_errhandler);
    MPI_Errhandler handler;
    if (host_code(code) == code || PMPI_Comm_get_errhandler(comm, &handler) != MPI_SUCCESS) return next(comm, code);
    bool fatal = handler == MPI_ERRORS_ARE_FATAL;
    PMPI_Errhandler_free(&handler);
    char message[ROOM];
    if (fatal && recall_message(code, message)) fprintf(stderr, "gompio: fatal error: %s\n", message);
    return next(comm, fatal ? class_of(code) : code);
}
#endif
