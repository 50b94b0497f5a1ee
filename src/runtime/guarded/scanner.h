/* Our own kernels in a context: one that compares stretches of memory with the canary pattern and
 * restores it, and one that ends the context. Results arrive in host memory. */
#ifndef WARPSAN_RUNTIME_SCANNER_H
#define WARPSAN_RUNTIME_SCANNER_H

#include "runtime/core/context.h"

enum { SCANNER_STRETCHES = 60, SCANNER_SLOTS = 256 };

/* As the kernel reads it. */
typedef struct {
    uint64_t address, size_bytes;
} stretch;

/* The offsets of the first changed byte, and past the last one. `end` is 0 if there is none. */
typedef struct {
    uint32_t first, end;
} damage;

typedef struct scanner scanner;

/* These two need the lock. The first returns NULL, after a note, if the kernels do not load. */
scanner *scanner_of(context *c);
void scanner_destroy(context *c); /* after the context has ended */

/* A stream that waits for none of the program's work. */
CUstream scanner_stream(const scanner *s);

/* A slot holds the results of one launch. The context must be current. */
CUresult scanner_launch(scanner *s, CUstream stream, unsigned slot,
                        const stretch stretches[SCANNER_STRETCHES], unsigned count);
void scanner_clear(scanner *s, unsigned slot, unsigned count);
/* False until that stretch has been scanned. */
bool scanner_read(const scanner *s, unsigned slot, unsigned index, damage *out);

/* Makes a kernel fail, so that the context's later calls do. Returns their error. */
CUresult scanner_break_context(scanner *s);

#endif
