/* Inline PTX may name a register with a single % for nvcc, but not for clang. */
#ifndef WARPSAN_FRONT_ASM_REGISTERS_H
#define WARPSAN_FRONT_ASM_REGISTERS_H

#include "base/str.h"

/* Doubles each % that starts a register's name in the strings of asm statements. The text is
 * terminated. */
void asm_escape_registers(str text, strbuf *out);

#endif
