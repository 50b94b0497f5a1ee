/* PTX text to IR. Messages start with the line: "line 12: expected ';' but found '}'". */
#ifndef WARPSAN_PTX_PARSE_H
#define WARPSAN_PTX_PARSE_H

#include "base/diag.h"
#include "ir/ir.h"

/* The module borrows `source`, which must outlive it. */
status ptx_parse(arena *mem, str source, ptx_module **out, diag *d);

/* Skips function bodies, so that a module of many kernels costs little until one is needed. */
status ptx_parse_lazily(arena *mem, str source, ptx_module **out, diag *d);

/* Does nothing if the body is parsed already. After a failure the body stays unparsed. */
status ptx_parse_body(ptx_function *f, diag *d);
status ptx_parse_bodies(ptx_module *m, diag *d);

/* Joins separately compiled units as a linker would: externs meet their definitions, one copy of
 * each weak symbol stays, and internal names that clash are told apart. Bodies are left unparsed.
 */
status ptx_parse_units(arena *mem, const str *sources, size_t count, ptx_module **out, diag *d);

/* Adds one more unit to a module. */
status ptx_parse_into(ptx_module *m, str source, diag *d);

#endif
