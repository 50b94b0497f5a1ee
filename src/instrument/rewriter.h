/* What a pass is, and what the instrumenter gives it to rewrite a function with. */
#ifndef WARPSAN_INSTRUMENT_REWRITER_H
#define WARPSAN_INSTRUMENT_REWRITER_H

#include "analysis/induction.h"
#include "instrument/device/abi.h"
#include "instrument/fusion.h"
#include "instrument/instrument.h"
#include "ir/build.h"

typedef struct rewriter rewriter;

typedef struct {
    ptx_module *module;
    const program *program;
    const instrument_options *options;
    twin_layout *layout;
    VEC(rewriter) rewriters; /* by routine */
    tool_id tool;            /* whose pass is at work */
    tool_mask handing_down;  /* the passes that have `hands_down` */
    bool has_several_passes;
    bool counts_stack; /* a pass's plan may ask that functions be told what is left of it */
} twin_builder;

struct rewriter {
    twin_builder *twin;
    routine *routine;
    arena *mem;

    ptx_instr *start;      /* the first original instruction; the prologue goes before it */
    ptx_instr *end;        /* a `ret` of ours, which follows the last */
    ptx_instr **follows;   /* by index: the original instruction after each */
    const fusion *fusions; /* of the original */

    uint32_t *numbers; /* by root: of a named object, or of an argument's bounds; from 1, or 0 */
    twin_kernel kernel;
    ptx_symbol *extra_parameter;
    ir_val origin, frame, caller_frame;
    ir_val stack_left;         /* of what the original has, in bytes */
    ir_val handed[TOOL_COUNT]; /* see hands_down */
};

/* One tool's checks. Each step is taken by all passes before the next begins. Only the memory
 * tool's pass may move, copy or remove an instruction, and it does so in its last step. So the
 * others add all of their code in `rewrite`. */
struct twin_pass {
    tool_id tool;
    uint32_t parameter_bytes; /* of an added tool's data for each launch; final after `plan` */
    /* The kernel's `rewrite` sets the 64-bit register `handed[tool]`, and each callee is given it.
     */
    bool hands_down;
    const char *runtime_ptx; /* the device code that its checks call; or NULL */
    /* Sees the code as it was written, and may refuse it. */
    status (*plan)(twin_pass *pass, twin_builder *t, diag *d);
    /* For each function, once it has its hidden parameters and before its calls pass them on. */
    void (*rewrite)(twin_pass *pass, rewriter *w);
    void (*finish)(twin_pass *pass, twin_builder *t); /* once all calls are rewritten; or NULL */
    void (*release)(twin_pass *pass); /* whether or not the others were taken; or NULL */
};

/* Defines the text that the build has made of a tool's device code. For the tool's pass.c. */
#define EMBED_DEVICE_CODE(name)                                          \
    __asm__(".section .rodata\n" #name ": .incbin \"" DEVICE_RUNTIME_PTX \
            "\"\n.byte 0\n.previous");                                   \
    extern const char(name)[] __attribute__((visibility("hidden")))

#define EACH_ORIGINAL_INSTR(instr, w)                           \
    for (ptx_instr * (instr) = (w)->start; (instr) != (w)->end; \
         (instr) = (w)->follows[(instr)->index])

static inline ir_builder builder_before(const rewriter *w, ptx_instr *instr)
{
    return (ir_builder){w->routine->f, instr};
}

/* After the original instruction, and after all that was put there earlier. */
static inline ir_builder builder_after(const rewriter *w, const ptx_instr *instr)
{
    return builder_before(w, w->follows[instr->index]);
}

/* Rarely run code goes after the function's last instruction. */
static inline ir_builder builder_out_of_line(const rewriter *w)
{
    return builder_before(w, NULL);
}

/* Before the block's branch, if it has one. */
static inline ir_builder builder_at_end(const rewriter *w, const block *from)
{
    if (!from->last)
        return builder_before(w, w->start);
    bool branches = from->last->name->traits & OP_ENDS_BLOCK;
    return branches ? builder_before(w, from->last) : builder_after(w, from->last);
}

/* instrument.c */
status limit_checks(size_t count, diag *d); /* refuses more than a twin can bear */
uint32_t add_place(rewriter *w, const ptx_instr *instr, const site *s);
/* Branches to code out of line if `condition` holds. That code must end with a branch to *resume.
 */
ir_builder leave_line(rewriter *w, ir_builder *b, ir_val condition, ir_val *resume);
/* The origin to report with at a place; and whether the user may have suppressed a fault there. */
ir_val emit_origin(rewriter *w, ir_builder *b, uint32_t place);
bool is_excused(const rewriter *w, uint32_t place);
ir_val read_link(rewriter *w, ir_builder *b, size_t offset); /* eight bytes of the twin_link */
const ptx_function *runtime_function(const rewriter *w, const char *name);

/* calls.c */
void emit_hidden_parameters(rewriter *w);
/* A field of a pass's data for the launch, where there is an `extra_parameter`. */
ir_val read_launch_data(rewriter *w, ir_builder *b, tool_id tool, size_t offset_bytes,
                        ptx_type type);
void rewrite_calls(rewriter *w);

/* demotion.c: once the runtime has joined the module. */
status demote_cold_functions(ptx_module *m, diag *d);

/* extents.c */
ir_val generic_address(ir_builder *b, ir_val address, ptx_space space);
ir_val size_of_fixed_root(ir_builder *b, const root *r);     /* 32 bits for dynamic shared memory */
ir_val emit_size(rewriter *w, ir_builder *b, const site *s); /* that this thread touches */
uint32_t name_object(rewriter *w, const root *r); /* the `info` by which a report names it */
/* A field of the `bounds` that the host passes for an argument, or for the site's tensor map. */
ir_val read_passed_bounds(rewriter *w, ir_builder *b, const root *r, size_t offset_bytes,
                          ptx_type type);
ir_val emit_map_field(rewriter *w, ir_builder *b, const site *s, size_t offset_bytes);

/* contractions.c */
/* Once all checks are in place. `copied` has the instructions with checked copies; or is NULL. */
void keep_contractions(rewriter *w, const intmap *copied);

/* shared_layout.c */
void align_dynamic_shared(const twin_builder *t, const program *p);
void hide_spare_shared(const twin_builder *t);

/* variables.c */
void bind_variables(twin_builder *t, const program *p, ptx_symbols variables);

#endif
