/* Names, paths and source lines come from the user and may hold any byte. These keep them text. */
#ifndef WARPSAN_REPORT_DIAGNOSE_ESCAPE_H
#define WARPSAN_REPORT_DIAGNOSE_ESCAPE_H

#include "base/memory.h"
#include "base/str.h"

#include <stdio.h>

/* The length of the UTF-8 character that starts the text; 0 if there is none. */
size_t utf8_length(const char *text);

/* The same, but 0 too for one that would move the cursor or reorder a line. Tabs are printable. */
size_t printable_length(const char *text);

/* With every other byte written as \xNN. */
const char *escape_controls(arena *mem, const char *text);

/* Prints the text escaped so, and then ends the line. */
__attribute__((format(printf, 2, 3))) void escape_print_line(FILE *out, const char *format, ...);

/* Printable, and safe within an element or a quoted attribute of HTML and XML. */
const char *escape_markup(arena *mem, const char *text);

/* A JSON string, with '?' for each byte that is not UTF-8. NULL for NULL. */
struct json_t *escape_json(const char *text);

#endif
