/* For a pool whose every allocation and free passes through us. The pool does its work as usual, so
 * its figures, limits and order of reuse are its own. But the program is given another address for
 * each block, which no block has had for a while and no other block touches. Begin and end
 * need the lock to be free. */
#ifndef WARPSAN_RUNTIME_STAND_INS_H
#define WARPSAN_RUNTIME_STAND_INS_H

#include <stdbool.h>
#include <stdint.h>

/* Not under a tool or an allocator that has no arena. */
bool stand_ins_are_possible(void);

/* The pool has handed out `block`. Returns the address for the program: the block's own, if it can
 * have no stand-in. */
uint64_t stand_in_begin(uint64_t block, uint64_t size_bytes);

/* The program frees the address that it got. Returns the block, for the pool to take back.
 *
 * A temporary is one that the program's own code never saw. A block that has held several in a row
 * keeps its stand-in, since a graph must be updated whenever an address changes. */
uint64_t stand_in_end(uint64_t address, bool was_temporary);

/* Whether a buffer is one block's stand-in. */
bool stand_in_is_buffer(uint64_t base);

#endif
