/* The results as the user reads them: places, names and sentences, for every output format. */
#ifndef WARPSAN_CHECK_VERDICT_EXPLANATION_H
#define WARPSAN_CHECK_VERDICT_EXPLANATION_H

#include "check/verdict/verdict.h"

#include <stdio.h>

typedef struct {
    fault *fault;
    const char *kind, *access, *space, *object_kind;
    const char *kernel, *symbol, *object_name; /* or NULL */
    const char *headline;
    const char *witness; /* "with n = 17 (argv[1]), thread ... writes element 289 of 289" */
    const char *object;  /* "a 1,156-byte buffer 'matrix', passed as argument 1" */
    unsigned argument;   /* from 1, or 0 */
    frames stack, allocated, freed, launched;
    const char *source_line; /* or NULL */
    bool is_silenced;
} entry;

typedef struct {
    frame place;
    const char *reason;
    size_t count;
} unknown_entry;

typedef struct {
    VEC(entry) entries;
    VEC(unknown_entry) unknowns; /* one for each line and reason */
    size_t safe, faulty, unknown;
    size_t safe_unless_overflow; /* counted among the safe */
    size_t errors, notes, silenced;
} account;

account account_create(arena *mem, verdicts all);

/* confirm.c: runs `executable` under the sanitizer for each witness that is a command line. */
status account_confirm(toolchain *tools, account *a, const char *executable, diag *d);

/* text.c, json.c, sarif.c */
void account_write_text(FILE *out, const account *a, bool list_all_unknown);
void account_write_json(FILE *out, const account *a);
void account_write_sarif(FILE *out, const account *a);

/* json.c: text that is not UTF-8 has its other bytes replaced. */
struct json_t *json_text(const char *text);

#endif
