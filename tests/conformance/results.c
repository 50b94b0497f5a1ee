/* Compares the executor's results with recorded ones. */
#include "conformance/results.h"

#include "exec/rig.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* Shares no factor with the number of edge values, so that the sample holds each of them. */
enum { SAMPLE_STRIDE = 11 };

void results_compute(const form *f, form_table table)
{
    strbuf ptx = {0};
    strbuf_puts(&ptx, form_module_header);
    form_print_kernel(f, "k", &ptx);
    rig *r = rig_create((str){ptx.at, ptx.length});
    form_fill_inputs(f, table);
    exec_memory_map(r->launch.memory, (uintptr_t)table, sizeof(form_table), true);
    r->launch.max_workers = 1;
    if (rig_run(r, "k", FORM_BLOCKS, FORM_THREADS, (void *)&table) != EXEC_OK)
        fail_msg("%s: %s", f->text, r->why.message);
    rig_destroy(r);
    strbuf_free(&ptx);
}

static uint64_t normalised(const family *rules, const operand_kind *kind, uint64_t value)
{
    for (unsigned i = 0; rules->any_nan && kind->fraction_bits && i < kind->elements; i++)
        if (isnan(operand_real(kind, value, i)))
            value |= UINT64_MAX >> (64 - kind->bits) << i * kind->bits;
    return value;
}

bool results_agree(const family *rules, const operand_kind *kind, uint64_t ours, uint64_t recorded)
{
    if (!rules->is_approximate)
        return normalised(rules, kind, ours) == normalised(rules, kind, recorded);
    for (unsigned i = 0; i < kind->elements; i++) {
        double x = operand_real(kind, ours, i), y = operand_real(kind, recorded, i);
        double allowed = rules->relative_error * fmax(fabs(x), fabs(y)) + rules->absolute_error;
        if (isfinite(x) && isfinite(y) ? fabs(x - y) > allowed : x != y && !(isnan(x) && isnan(y)))
            return false;
    }
    return true;
}

static uint32_t digest(const family *rules, const form *f, form_table table)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < f->registers.count; i++) {
        form_register r = f->registers.at[i];
        for (unsigned index = 0; r.is_result && index < CASES; index++) {
            hash = (hash + normalised(rules, r.kind, table[i][index]) + 1) * 0x9e3779b97f4a7c15;
            hash ^= hash >> 32;
        }
    }
    return (uint32_t)hash;
}

/* An approximate form has one result, which comes first. */
static int sample_digits(const form *f)
{
    const operand_kind *kind = f->registers.at[0].kind;
    return (int)(kind->bits * kind->elements / 4);
}

void results_summarise(const family *rules, const form *f, form_table table, strbuf *out)
{
    if (!rules->is_approximate)
        strbuf_printf(out, "%08" PRIx32, digest(rules, f, table));
    for (unsigned index = 0; rules->is_approximate && index < CASES; index += SAMPLE_STRIDE)
        strbuf_printf(out, "%0*" PRIx64, sample_digits(f), table[0][index]);
}

static uint64_t read_hex(str *text, size_t digits)
{
    char copy[17] = "";
    digits = MIN(digits, text->length);
    memcpy(copy, text->at, digits);
    *text = (str){text->at + digits, text->length - digits};
    return strtoull(copy, NULL, 16);
}

bool results_match(const family *rules, const form *f, form_table table, str summary)
{
    if (!rules->is_approximate)
        return summary.length == 8 && read_hex(&summary, 8) == digest(rules, f, table);
    for (unsigned index = 0; index < CASES; index += SAMPLE_STRIDE)
        if (!summary.length || !results_agree(rules, f->registers.at[0].kind, table[0][index],
                                              read_hex(&summary, (size_t)sample_digits(f))))
            return false;
    return !summary.length;
}
