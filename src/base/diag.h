/* Why an input could not be handled: a status, and a message for the user. */
#ifndef WARPSAN_BASE_DIAG_H
#define WARPSAN_BASE_DIAG_H

typedef enum {
    ST_OK,
    ST_BAD_INPUT,   /* malformed */
    ST_UNSUPPORTED, /* well formed, but beyond what we handle */
    ST_NOT_FOUND,
    ST_SYSTEM, /* the operating system or the driver refused */
} status;

typedef struct {
    char message[512]; /* lower case, no full stop; starts with the location if there is one */
} diag;

__attribute__((format(printf, 2, 3))) void diag_set(diag *d, const char *format, ...);

/* Sets the message and yields the status: `return DIAG(d, ST_BAD_INPUT, "...")`. */
#define DIAG(d, st, ...) (diag_set(d, __VA_ARGS__), (st))

#endif
