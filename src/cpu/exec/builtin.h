/* The functions that the driver supplies to kernels: printf, assert, malloc and free. */
#ifndef WARPSAN_CPU_EXEC_BUILTIN_H
#define WARPSAN_CPU_EXEC_BUILTIN_H

#include "cpu/exec/machine.h"

/* In the block that a call passes, each scalar result and argument has a word to itself. */
enum { CALL_WORD_BYTES = 8 };

/* A step that takes that block's address as from[0], or NULL if there is no such function. */
uop_step *builtin_step(const ptx_function *f);
bool builtin_uses_heap(const ptx_function *f);

/* One thread, reading the program's memory on its behalf. */
typedef struct {
    warp *warp;
    const uop *uop;
    unsigned lane;
} caller;

/* Appends to `out`, and returns the number of arguments that it used. */
int format_printf(caller c, uint64_t format, uint64_t arguments, strbuf *out);

/* Appends the string at a generic address, or its first `limit` bytes. */
void format_string(caller c, uint64_t address, size_t limit, strbuf *out);

#endif
