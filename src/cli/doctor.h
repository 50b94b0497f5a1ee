/* What the two halves of `warpsan doctor` share: the machine's, and the program's. */
#ifndef WARPSAN_CLI_DOCTOR_H
#define WARPSAN_CLI_DOCTOR_H

#include "base/diag.h"
#include "base/memory.h"

#include <stdbool.h>

typedef struct {
    arena *mem;
    bool uses_gpu; /* under `--device auto` */
    unsigned sm;   /* of that device; 0 if it does not work */
    unsigned problems;
} doctor;

typedef enum {
    VERDICT_OK,
    VERDICT_NOTE,    /* a check would work, but could be better */
    VERDICT_PROBLEM, /* it would stop a check */
} verdict;

__attribute__((format(printf, 4, 5))) void doctor_say(doctor *doc, verdict v, const char *topic,
                                                      const char *format, ...);

/* Searches PATH. NULL if it is not there. */
const char *doctor_find_command(arena *mem, const char *name);

/* Reads the program, and never runs it. */
status doctor_examine_program(doctor *doc, const char *name, diag *d);

#endif
