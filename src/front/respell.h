/* Spellings that nvcc takes and clang does not. Lines keep their numbers. The text is terminated.
 */
#ifndef WARPSAN_FRONT_RESPELL_H
#define WARPSAN_FRONT_RESPELL_H

#include "base/str.h"

/* `kernel << <1, 32 >> > ()` */
void respell_chevrons(str text, strbuf *out);
/* `#define UNROLL #pragma unroll` */
void respell_pragma_macros(str text, strbuf *out);
/* `asm("mov.u32 %0, %laneid;")`, where clang wants the % of a register doubled */
void asm_escape_registers(str text, strbuf *out);

/* The length of the comment, literal or word at `at`; else 1. */
size_t token_length(const char *at);

#endif
