/* Reaches the functions that a C++ library keeps to itself, by the symbols in its file. Call these,
 * but for the last, without the lock. */
#ifndef WARPSAN_RUNTIME_LIBRARY_SYMBOLS_H
#define WARPSAN_RUNTIME_LIBRARY_SYMBOLS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char *prefix, *suffix; /* of its name; with no suffix, the prefix is the whole */
    /* From the library's base; 0 for what it lacks. */
    uint64_t offset, size_bytes;
    uint64_t slot_offset; /* of the pointer through which the library calls it */
} library_symbol;

/* Fills in those that the file defines in that table: ".symtab" or ".dynsym". */
void library_find_symbols(const char *path, const char *table, library_symbol *symbols,
                          size_t count);

/* The base of a library that is loaded, which then stays; or NULL. `path` may be NULL. */
char *library_base(const char *name, const char **path);

/* The page stays writable, since we cannot tell whether it was. */
bool library_replace_slot(void **slot, void *function);

#endif
