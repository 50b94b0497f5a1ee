/* IR to PTX text, which parses back to the same IR. */
#ifndef WARPSAN_PTX_PRINT_H
#define WARPSAN_PTX_PRINT_H

#include "ir/ir.h"

/* The bodies of the module's functions must be parsed. */
void ptx_print(const ptx_module *m, strbuf *out);

#endif
