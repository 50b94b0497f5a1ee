/* Targets that read PTX: the parser with the printer, and all that makes a twin. */
#include "instrument/bounds/pass.h"
#include "ir/slice.h"
#include "prove/prove.h"
#include "ptx/parse.h"
#include "ptx/print.h"
#include "targets.h"

#include <stdio.h>

/* A form feed separates units that are linked together. */
static ptx_module *parse_units(arena *mem, str input)
{
    const char *mark = memchr(input.at, '\f', input.length);
    size_t first_bytes = mark ? (size_t)(mark - input.at) : input.length;
    str units[] = {{input.at, first_bytes}, {mark, input.length - first_bytes}};
    ptx_module *m;
    diag d;
    if (ptx_parse_units(mem, units, mark ? 2 : 1, &m, &d) != ST_OK)
        return NULL;
    return ptx_parse_bodies(m, &d) == ST_OK ? m : NULL;
}

static str keep(arena *mem, strbuf *text)
{
    str copy = {arena_copy(mem, text->at, text->length), text->length};
    strbuf_free(text);
    return copy;
}

static str print(arena *mem, const ptx_module *m)
{
    strbuf text = {0};
    ptx_print(m, &text);
    return keep(mem, &text);
}

static ptx_module *parse_own_text(arena *mem, str text)
{
    ptx_module *m;
    diag d;
    if (ptx_parse(mem, text, &m, &d) == ST_OK)
        return m;
    fprintf(stderr, "%.*s\nour own text does not parse: %s\n", STR_ARG(text), d.message);
    abort();
}

/* What we print must parse, and print the same again. */
void fuzz_ptx(arena *mem, str input)
{
    ptx_module *m = parse_units(mem, input), view;
    if (!m)
        return;
    str first = print(mem, m), second = print(mem, parse_own_text(mem, first));
    if (!str_equal(first, second)) {
        fprintf(stderr, "%.*s\nprints back as\n%.*s\n", STR_ARG(first), STR_ARG(second));
        abort();
    }
    diag d;
    if (m->functions.count &&
        ptx_slice(mem, m, &VEC_LAST(m->functions)->symbol, 1, &view, &d) == ST_OK)
        ptx_uses_function_pointers(&view);
}

/* Each argument that may be a pointer is one, and the others are a size. */
static void prove_one_launch(arena *mem, const prover *p)
{
    proof_launch launch = {.inputs = ARENA_ARRAY(mem, proof_input, GRID_INPUTS + p->slots.count),
                           .block = {64, 2, 1},
                           .shared_bytes = 1024};
    for (size_t i = 0; i < GRID_INPUTS + p->slots.count; i++) {
        if (i >= GRID_INPUTS && p->slots.at[i - GRID_INPUTS].may_point)
            launch.inputs[i] =
                (proof_input){.is_pointer = true, .align_bytes = 256, .room = {0, 4096}};
        else
            launch.inputs[i].numbers = (number_set){4, 100, 4};
    }
    proof result = {0};
    prove(p, &launch, &result);
    proof_free(&result);
}

static size_t count_kernels(const ptx_module *m)
{
    size_t count = 0;
    VEC_EACH (f, m->functions)
        count += (*f)->is_kernel && (*f)->is_defined;
    return count;
}

void fuzz_twin(arena *mem, str input)
{
    ptx_module *m = parse_units(mem, input);
    if (!m)
        return;
    program *p = program_analyse(m, NULL);
    const prover *facts = prover_create(p);
    if (count_kernels(m) == 1)
        prove_one_launch(mem, facts);
    proof result = {0};
    prove(facts, NULL, &result);
    twin_layout layout;
    strbuf text = {0};
    diag d;
    if (bounds_instrument(&(bounds_config){.needs = result.needs}, p, (instrument_options){0},
                          &layout, &text, &d) == ST_OK)
        parse_own_text(mem, keep(mem, &text));
    strbuf_free(&text);
    proof_free(&result);
}
