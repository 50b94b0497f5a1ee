/* Checks of what textures and printf touch; see analysis/builtin_sites.c. */
#include "instrument/bounds/checker.h"

/* texture_address, on the device. */
const site *decode_handle(checker *k, const site *s)
{
    ir_builder b = builder_before(k->w, s->instr);
    ir_val cell = IR_OP(&b, TY_B64, "and.b64", s->address->items[0], ir_imm(TEXTURE_HANDLE_MASK));
    cell = IR_OP(&b, TY_B64, "shl.b64", cell, ir_imm(TEXTURE_SHIFT));
    cell = IR_OP(&b, TY_B64, "add.s64", cell, read_link(k->w, &b, offsetof(twin_link, textures)));
    return site_at(k, &b, s,
                   ir_add_imm(&b, cell, is_surface_access(s->instr) ? SURFACE_OFFSET : 0));
}

/* A string that is at fault is replaced by a null pointer, which printf shows as such. */
static void emit_string_check(checker *k, const check *c)
{
    const site *s = c->site;
    ir_builder b = builder_before(k->w, s->instr);
    ir_val *stored = s->address->items;
    ir_val text = IR_OP(&b, TY_B64, "mov.b64", *stored), size = ir_register(&b, TY_B32);
    ir_bounds object = bounds_of_root(k, &b, s->root);
    ir_call(&b, runtime_function(k->w, "__warpsan_measure_string"), &size, 1,
            IR_LIST(text, object.lo, object.hi, object.info, s->size ? *s->size : ir_imm(-1),
                    k->w->frame));
    site *measured = site_at(k, &b, s, text);
    measured->extent = EXTENT_OPERAND;
    measured->size = arena_copy(k->mem, &size, sizeof size);
    ir_val is_allowed = emit_is_allowed(k, &b, &(check){.site = measured, .place = c->place});
    *stored = IR_OP(&b, TY_B64, "selp.b64", text, ir_imm(0), is_allowed);
}

void emit_string_checks(checker *k)
{
    VEC_EACH (c, k->strings)
        emit_string_check(k, c);
}
