/* The sentences of a report, which every format shares. They are not escaped. */
#ifndef WARPSAN_REPORT_WRITE_WORDING_H
#define WARPSAN_REPORT_WRITE_WORDING_H

#include "report/gather/ledger.h"

typedef VEC(const char *) sentences;

/* "1 byte", "4,000 bytes" */
const char *word_count(arena *mem, uint64_t n, const char *noun);

/* "main at saxpy.cu:21" if `joint` is "at"; without lines, "main (saxpy+0x1c2f)". */
const char *word_frame(arena *mem, const frame *f, const char *joint);

/* Adds the offset in machine code to a kernel's name: "fill(int*)+0x70". */
const char *word_instruction(arena *mem, const char *kernel, const finding *f);

/* "40 proved, 2 checked, 0 guarded", and then ", 6 library" if there are any */
const char *word_routes(arena *mem, uint64_t proved, uint64_t checked, uint64_t guarded,
                        uint64_t library);

/* "Invalid __global__ write of size 4 bytes: out-of-bounds" */
const char *word_fault(arena *mem, const diagnosis *d);

/* That, or what stands for it in a note, a leak or a failed call. */
const char *word_headline(arena *mem, const diagnosis *d);

/* "on ranks 0-3, 7; shown for rank 2"; NULL outside a parallel job. */
const char *word_ranks(arena *mem, const ledger_entry *entry);

/* Who did it, how often, and to which object; in lower case. */
sentences word_facts(arena *mem, const ledger_entry *entry);

/* Of a finding that has another place: "loaded", "and the write of 4 bytes by thread ...". The
 * second adds its line. */
const char *word_other_place(arena *mem, const finding *f);
const char *word_other_line(arena *mem, const finding *f);

/* "memcheck, racecheck"; NULL for memcheck alone. */
const char *word_tools(arena *mem, tool_mask tools);

/* How to mend it, or to build or run so as to learn more. */
sentences word_hints(arena *mem, const diagnosis *d);

/* What the three routes leave out. */
sentences word_gaps(arena *mem, const run_outcome *outcome);

#endif
