/* Shows the addresses that the driver writes into instructions as reads of BANK_ADDRESSES, which is
 * where other code has them. Only the decoded operand changes, and the word stays as it is. A call
 * of a place in the kernel becomes a relative one. */
#ifndef WARPSAN_SASS_REFERENCES_H
#define WARPSAN_SASS_REFERENCES_H

#include "sass/flow.h"

status sass_resolve_references(sass_code *code, diag *d);

/* Of a function of the driver's, such as vprintf, or through a pointer. It returns to the address
 * in R20. */
static inline bool sass_is_outside_call(const sass_instr *instr)
{
    return instr->op == SASS_CALL && sass_has(instr, "ABS");
}

#endif
