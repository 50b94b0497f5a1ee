/* Asks the warpsan process, which has the rules, about each line of a program that can be at fault.
 */
#include "runtime/code/excuses.h"

#include "runtime/code/kernel.h"
#include "runtime/objects/pointers.h"

typedef struct {
    const program *program;
    const char *kernel_name;
    intmap asked;
    VEC(uintptr_t) keys;
    VEC(finding) candidates;
} question;

static uintptr_t key_of(const ptx_function *f, const ptx_loc *loc)
{
    return loc ? (uintptr_t)loc : (uintptr_t)f;
}

static void add_candidate(question *q, const ptx_function *f, const ptx_loc *loc)
{
    if (intmap_get(&q->asked, key_of(f, loc)))
        return;
    intmap_put(&q->asked, key_of(f, loc), q);
    finding candidate = {.kernel = f->is_kernel ? f->symbol->name : q->kernel_name,
                         .function = f->is_kernel ? NULL : f->symbol->name,
                         .source = lasting_source_frames(q->program->module, loc)};
    VEC_PUSH(NULL, q->keys, key_of(f, loc));
    VEC_PUSH(NULL, q->candidates, candidate);
}

/* An address in no object is told apart only on the host. */
static uint32_t faults_of_findings(uint32_t kinds)
{
    static const struct {
        finding_kind finding;
        fault_kind fault;
    } causes[] = {
        {KIND_OUT_OF_BOUNDS, FAULT_OUT_OF_BOUNDS}, {KIND_OUT_OF_BOUNDS, FAULT_NO_OBJECT},
        {KIND_USE_AFTER_FREE, FAULT_DEAD_OBJECT},  {KIND_USE_AFTER_FREE, FAULT_NO_OBJECT},
        {KIND_USE_AFTER_SCOPE, FAULT_DEAD_OBJECT}, {KIND_WILD_ACCESS, FAULT_NO_OBJECT},
        {KIND_MISALIGNED, FAULT_MISALIGNED},       {KIND_INVALID_FREE, FAULT_INVALID_FREE},
        {KIND_DOUBLE_FREE, FAULT_DOUBLE_FREE},     {KIND_STACK_OVERFLOW, FAULT_STACK_OVERFLOW}};
    uint32_t faults = 0;
    for (size_t i = 0; i < COUNT_OF(causes); i++)
        if (kinds >> causes[i].finding & 1)
            faults |= 1U << causes[i].fault;
    return faults;
}

intmap excuses_ask(const program *p, const char *kernel_name)
{
    intmap excuses = {0};
    if (!settings()->has_suppressions)
        return excuses;
    question q = {.program = p, .kernel_name = kernel_name};
    VEC_EACH (r, p->routines) {
        add_candidate(&q, (*r)->f, NULL);
        VEC_EACH (s, (*r)->sites)
            add_candidate(&q, (*r)->f, s->instr->loc);
        PTX_EACH_INSTR (instr, (*r)->f)
            if (ptx_opcode(instr) == OP_CALL || ptx_opcode(instr) == OP_ALLOCA)
                add_candidate(&q, (*r)->f, instr->loc);
    }
    uint32_t *kinds = heap_alloc((q.keys.count + 1) * sizeof *kinds);
    channel_ask_suppressed(q.candidates.at, q.candidates.count, kinds);
    for (size_t i = 0; i < q.keys.count; i++)
        if (faults_of_findings(kinds[i]))
            intmap_put(&excuses, q.keys.at[i], host_pointer(faults_of_findings(kinds[i])));
    free(kinds);
    intmap_free(&q.asked);
    VEC_FREE(q.keys);
    VEC_FREE(q.candidates);
    return excuses;
}

uint32_t excuses_at(const intmap *excuses, const ptx_function *f, const ptx_loc *loc)
{
    return (uint32_t)(uintptr_t)intmap_get(excuses, key_of(f, loc));
}
