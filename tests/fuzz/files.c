/* Inputs name options files and sources. They must not reach the machine's, so the linker puts this
 * in place of fopen. */
#include "targets.h"

#include <errno.h>
#include <stdio.h>

FILE *real_fopen(const char *path, const char *mode) __asm__("__real_fopen");
FILE *confined_fopen(const char *path, const char *mode) __asm__("__wrap_fopen");

static const str *input;
static const char *saved_prefix = "";

void files_allow_saving(const char *prefix)
{
    saved_prefix = prefix;
}

void files_confine(const str *input_or_null)
{
    input = input_or_null;
}

FILE *confined_fopen(const char *path, const char *mode)
{
    if (!input || (text_is(mode, "wb") && text_starts_with(path, saved_prefix)))
        return real_fopen(path, mode);
    if (text_is(path, INPUT_PATH))
        return fmemopen((void *)input->at, input->length, "r");
    errno = ENOENT;
    return NULL;
}
