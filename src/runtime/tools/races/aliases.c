/* A proof that two arguments do not conflict rests on how their pointers lie to each other, which a
 * verdict does not record. So that picks the memory in which verdicts are looked for. */
#include "runtime/tools/races/racecheck.h"

#include "runtime/objects/objects.h"

/* Once a kernel has had this many, the distances of new ones are left unknown; and after twice as
 * many, all of its pointers are taken to share one object. */
enum { MAX_PATTERNS = 24 };

typedef struct {
    const slot_alias *aliases;
    verdict_memory *verdicts;
} pattern;

struct alias_memory {
    const kernel *kernel;
    const race_facts *facts;
    slot_alias *scratch;
    VEC(pattern) patterns;
    bool names_variables;
};

alias_memory *aliases_create(const kernel *k, const race_facts *facts)
{
    alias_memory *memory = ARENA_NEW(k->mem, alias_memory);
    *memory = (alias_memory){k, facts, ARENA_ARRAY(k->mem, slot_alias, k->prover->slots.count + 1)};
    VEC_EACH (v, k->program->module->variables)
        memory->names_variables |= (*v)->space == SPACE_GLOBAL;
    return memory;
}

void aliases_destroy(alias_memory *memory)
{
    VEC_EACH (p, memory->patterns)
        verdicts_destroy(p->verdicts);
}

static bool is_in_variable(uint64_t pointer)
{
    const object *o = objects_find(pointer);
    return !o || o->kind == OBJECT_GLOBAL || o->name;
}

/* Blocks of a pool do not overlap, but an argument may be held to the pool's whole buffer. One that
 * overlaps two others then counts as a pointer to anywhere. */
static slot_alias find_alias(const alias_memory *memory, const launch_inputs *inputs, size_t index)
{
    const uint32_t *slots = memory->kernel->pointer_slots.at;
    const proof_input *all = inputs->launch.inputs + GRID_INPUTS, *own = &all[slots[index]];
    bounds mine = inputs->arguments[index].bounds;
    slot_alias alias = {.first = slots[index], .is_pointer = own->is_pointer};
    alias.is_in_variable =
        own->is_pointer && memory->names_variables && is_in_variable((uint64_t)mine.lo);
    for (size_t i = 0; own->is_pointer && i < index; i++) {
        bounds other = inputs->arguments[i].bounds;
        if (!all[slots[i]].is_pointer || other.hi <= mine.lo || mine.hi <= other.lo)
            continue;
        uint32_t first = memory->scratch[slots[i]].first;
        alias.is_pointer &= !alias.is_distance_known || alias.first == first;
        alias.first = first;
        alias.is_distance_known = true;
        alias.distance_bytes = own->numbers.lo - all[first].numbers.lo;
    }
    return alias;
}

static verdict_memory *recall(alias_memory *memory)
{
    size_t size_bytes = memory->kernel->prover->slots.count * sizeof(slot_alias);
    VEC_EACH (p, memory->patterns)
        if (memcmp(p->aliases, memory->scratch, size_bytes) == 0)
            return p->verdicts;
    return NULL;
}

static verdict_memory *remember(alias_memory *memory)
{
    const kernel *k = memory->kernel;
    pattern p = {
        arena_copy(k->mem, memory->scratch, (k->prover->slots.count + 1) * sizeof(slot_alias))};
    p.verdicts = verdicts_create(race_prover_create(k->mem, k->prover, memory->facts, p.aliases));
    VEC_PUSH(k->mem, memory->patterns, p);
    return p.verdicts;
}

verdict_memory *aliases_find_verdicts(alias_memory *memory, const launch_inputs *inputs)
{
    const kernel *k = memory->kernel;
    for (size_t i = 0; i < k->pointer_slots.count; i++)
        memory->scratch[k->pointer_slots.at[i]] = find_alias(memory, inputs, i);
    for (size_t stage = 1;; stage++) {
        verdict_memory *known = recall(memory);
        if (known || stage > 2 || memory->patterns.count < stage * MAX_PATTERNS)
            return known ? known : remember(memory);
        VEC_EACH (slot, k->pointer_slots) {
            slot_alias *alias = &memory->scratch[*slot];
            *alias = (slot_alias){.first = alias->first,
                                  .is_pointer = alias->is_pointer,
                                  .is_in_variable = alias->is_in_variable};
            if (stage == 2)
                *alias = (slot_alias){0};
        }
    }
}
