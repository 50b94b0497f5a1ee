/* Diagnostics. */
#include "base/diag.h"

#include <stdarg.h>
#include <stdio.h>

void diag_set(diag *d, const char *format, ...)
{
    diag fresh; /* an argument may be the old message */
    va_list args;
    va_start(args, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, args);
    va_end(args);
    *d = fresh;
}
