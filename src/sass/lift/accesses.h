/* What the files that lift accesses share. */
#ifndef WARPSAN_SASS_LIFT_ACCESSES_H
#define WARPSAN_SASS_LIFT_ACCESSES_H

#include "sass/lift/lifter.h"

/* An operand of an access: an address, or with no offset any other value. */
typedef struct {
    node *base;
    int64_t offset_bytes;
} place;

/* Expands to the two arguments `operands, count`. */
#define PLACES(...) (place[]){__VA_ARGS__}, sizeof((place[]){__VA_ARGS__}) / sizeof(place)

/* accesses.c */
bool touches_memory(const sass_instr *instr);
bool loads_signed(const sass_instr *instr);
void lift_access(lifter *l);

node *add_site(lifter *l, access model, const place *operands, size_t count);
/* One that is no site is emitted only if its value is needed. */
void add_load(lifter *l, const char *opcode, node *address, bool is_site);
void add_unknown_access(lifter *l);

node *read_wide(lifter *l, const sass_operand *x); /* an address, without its offset */
place global_place(lifter *l, node *address, int64_t offset_bytes);
place shared_place(lifter *l, node *address, int64_t offset_bytes, bool may_be_remote);
place place_of(lifter *l, const sass_operand *x, ptx_space space);

/* copies.c: `x` is the first operand in memory. They return false for a form that they do not know.
 */
bool lift_copy(lifter *l, const sass_operand *x);
bool lift_remote_store(lifter *l, const sass_operand *x);
bool lift_bulk_copy(lifter *l, const sass_operand *x);
bool lift_tensor_copy(lifter *l, const sass_operand *x);
bool lift_group_product(lifter *l, const sass_operand *x);

/* textures.c */
bool uses_texture(const sass_instr *instr);
bool lift_texture(lifter *l); /* false if it cannot tell the handle */

#endif
