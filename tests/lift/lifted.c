/* The steps that lifted.h describes. */
#include "lift/lifted.h"

#include "ir/clone.h"
#include "ir/validate.h"

enum { BUFFER_ALIGNMENT = 16, ADDRESS = 1 << 30 };

status lifted_decode(arena *mem, const cubin *file, const char *name, lifted *out, diag *d)
{
    *out = (lifted){0};
    status st = cubin_find_kernel(mem, file, name, &out->kernel, d);
    return st == ST_OK ? sass_read_kernel(mem, &out->kernel, &out->code, d) : st;
}

status lifted_lift(arena *mem, lifted *k, diag *d)
{
    return sass_lift(mem, &k->code, &k->module, d);
}

status lifted_analyse(arena *mem, lifted *k, const argument_hints *hints, diag *d)
{
    status st = ptx_validate(k->module.functions.at[0], d);
    if (st != ST_OK)
        return st;
    k->program = program_analyse(ptx_clone(mem, &k->module), hints);
    if (k->program->excess)
        return DIAG(d, ST_UNSUPPORTED, "%s", k->program->excess);
    k->sites = &k->program->routines.at[0]->sites;
    return ST_OK;
}

site_source source_of(const site *s)
{
    const root *r = s->root;
    if (!r)
        return FROM_NOTHING;
    if (root_is_fixed(r))
        return r->kind == ROOT_ARGUMENT ? FROM_ARGUMENT : FROM_VARIABLE;
    if (r->kind == ROOT_MERGE)
        return FROM_MERGE;
    return r->value->instr->name->spaces[0] == SPACE_PARAM ? FROM_INDEXED_ARGUMENT : FROM_LOAD;
}

static void read_numbers(const char *text, const char *word, uint32_t *out, size_t count)
{
    char *at = strstr(text, word);
    for (size_t i = 0; at && i < count; i++)
        out[i] = (uint32_t)strtoul(i ? at : at + strlen(word), &at, 0);
}

described_launch *launch_read(arena *mem, const char *text)
{
    described_launch *launch = ARENA_NEW(mem, described_launch);
    read_numbers(text, "grid", launch->grid, GRID_INPUTS);
    read_numbers(text, "block", launch->block, COUNT_OF(launch->block));
    read_numbers(text, "shared", &launch->shared_bytes, 1);
    for (const char *colon = text; (colon = strchr(colon, ':')); colon++) {
        const char *start = colon;
        while (start > text && start[-1] != ' ')
            start--;
        size_t at = strtoul(start, NULL, 0) % (MAX_ARGUMENT_BYTES - sizeof(int64_t));
        int64_t value = strtoll(colon + 1 + (colon[1] == '[' || colon[1] == 'i'), NULL, 0);
        if (colon[1] == '[') {
            launch->is_pointer[at / sizeof value] = true;
            launch->rooms[at / sizeof value] = (reach){0, value};
            value = ADDRESS;
        }
        memcpy(launch->bytes + at, &value, colon[1] == 'i' ? sizeof(int32_t) : sizeof value);
    }
    return launch;
}

static bool is_number(uint32_t offset_bytes, const void *launch)
{
    return !((const described_launch *)launch)->is_pointer[offset_bytes / sizeof(uint64_t)];
}

argument_hints launch_hints(const described_launch *launch)
{
    return (argument_hints){is_number, launch};
}

static proof_input number(int64_t value)
{
    return (proof_input){{value, value, 1}};
}

static proof_input read_slot(const described_launch *launch, argument_slot slot)
{
    uint64_t bits = 0;
    unsigned width_bytes = MIN(slot.width_bytes, sizeof bits), spare = 64 - 8 * width_bytes;
    memcpy(&bits, launch->bytes + slot.offset_bytes, width_bytes);
    int64_t value = (int64_t)(bits << spare) >> spare;
    if (!slot.may_point || is_number(slot.offset_bytes, launch))
        return number(value);
    return (proof_input){number(value).numbers, .is_pointer = true,
                         .align_bytes = MIN(value & -value, BUFFER_ALIGNMENT),
                         .room = launch->rooms[slot.offset_bytes / sizeof bits]};
}

void launch_prove(arena *mem, const described_launch *launch, const program *p,
                  uint32_t static_shared_bytes, proof *out)
{
    const prover *made = prover_create(p);
    proof_input *input = ARENA_ARRAY(mem, proof_input, GRID_INPUTS + made->slots.count);
    proof_launch inputs = {input, .shared_bytes = launch->shared_bytes + static_shared_bytes};
    memcpy(inputs.block, launch->block, sizeof inputs.block);
    for (int axis = 0; axis < GRID_INPUTS; axis++)
        *input++ = number(launch->grid[axis]);
    VEC_EACH (slot, made->slots)
        *input++ = read_slot(launch, *slot);
    prove(made, &inputs, out);
}

uint64_t chosen_number(const char *variable, uint64_t usual)
{
    const char *digits = getenv(variable);
    return digits ? strtoull(digits, NULL, 0) : usual;
}
