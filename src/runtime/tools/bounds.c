/* The default tool. It tries to prove a launch safe from the bounds of its arguments, and has a
 * twin test the accesses that are left against those bounds. */
#include "instrument/bounds/pass.h"
#include "runtime/code/excuses.h"
#include "runtime/code/machine_code.h"
#include "runtime/host/tensor_maps.h"
#include "runtime/objects/range_table.h"
#include "runtime/pools/region_bounds.h"
#include "runtime/tools/inputs.h"

enum { MAX_TAGGED_PARAMETERS = (1 << (BOUNDS_REGION_SHIFT - BOUNDS_TAG_SHIFT)) - 1 };

/* ---- Planning ---- */

static verdict *find_verdict(const tool_launch *launch, proof_launch asked)
{
    kernel *k = launch->kernel;
    if (settings()->proofs == PROOFS_OFF)
        return verdicts_find(k->verdicts, NULL);
    if (is_disabled(TECHNIQUE_VERDICT_MEMORY))
        verdicts_forget(k->verdicts);
    VEC_EACH (input, *verdicts_telling_inputs(k->verdicts))
        if (*input >= GRID_INPUTS)
            launch_inputs_read_number(launch, *input - GRID_INPUTS);
    verdict *known = verdicts_recall(k->verdicts, &asked);
    for (size_t slot = 0; !known && slot < k->prover->slots.count; slot++)
        launch_inputs_read_number(launch, slot);
    return known ? known : verdicts_prove(k->verdicts, &asked);
}

static uint64_t find_plain_slots(const kernel *k, const argument *arguments)
{
    uint64_t plain = 0;
    for (size_t i = 0; i < k->pointer_slots.count && k->pointer_slots.at[i] < 64; i++) {
        const argument *a = &arguments[i];
        if (a->is_plain && a->bounds.hi - a->bounds.lo <= MAX_PLAIN_BYTES)
            plain |= 1ULL << k->pointer_slots.at[i];
    }
    return plain;
}

static cubin_span picked_arguments(const kernel *k, const proof *p)
{
    if (!k->machine || !p->picked_end)
        return (cubin_span){0};
    uint32_t start = ALIGN_UP(p->picked_start, sizeof(uint64_t));
    uint32_t end = MIN(p->picked_end, k->layout.size_bytes) / sizeof(uint64_t) * sizeof(uint64_t);
    return (cubin_span){start, MAX(start, end) - start};
}

static launch_plan *plan_launch(tool_launch *launch)
{
    kernel *k = launch->kernel;
    launch_inputs inputs = launch_inputs_read_pointers(launch);
    const argument *arguments = inputs.arguments;
    verdict *v = tool_is_chosen(TOOL_MEMCHECK) ? find_verdict(launch, inputs.launch) : NULL;
    launch_plan *plan = v ? kernel_plan_for(k, v) : kernel_plan_without_checks(k);
    for (size_t i = 0; i < k->pointer_slots.count; i++) {
        const argument *a = &arguments[i];
        uint32_t slot = k->pointer_slots.at[i];
        launch->is_partial |= v && a->is_loose && k->slots[slot].may_be_root;
        launch->is_partial |= v && a->is_unchecked && is_tensor_map(&k->prover->slots.at[slot]);
        launch->needs_use_check |= a->is_ordered;
    }
    if (plan->needs_twin || has_added_tools()) {
        launch->plain_slots = find_plain_slots(k, arguments);
        launch->picked = v ? picked_arguments(k, &v->proof) : (cubin_span){0};
        launch->state =
            arena_copy(arena_of(launch->mem), arguments, k->pointer_slots.count * sizeof(argument));
    }
    return plan;
}

/* ---- Twins ---- */

static bool is_plain(uint32_t offset_bytes, void *data)
{
    twin_draft *b = data;
    for (uint64_t left = b->twin->plain_slots; left; left &= left - 1) {
        if (b->twin->kernel->prover->slots.at[__builtin_ctzll(left)].offset_bytes == offset_bytes) {
            b->used_plain_slots |= left & -left;
            return true;
        }
    }
    return false;
}

/* A joint twin serves every launch, so it leaves out only the checks that no launch needs. */
static void prove_for_any_launch(twin_draft *b)
{
    proof result;
    prove(prover_create(b->program), NULL, &result);
    b->twin->needs = arena_copy(b->code->module->mem, result.needs, b->program->site_count + 1);
    proof_free(&result);
}

static status make_pass(twin_draft *b, const launch_plan *plan, twin_pass **out, diag *d)
{
    (void)plan;
    status st =
        context_prepare_for_twins(b->context, b->program->allocates || b->program->frees, d);
    if (st != ST_OK)
        return st;
    if (!b->twin->kernel && !tool_is_chosen(TOOL_MEMCHECK))
        b->twin->needs = arena_alloc(b->code->module->mem, b->program->site_count + 1);
    else if (!b->twin->kernel && settings()->proofs == PROOFS_ON)
        prove_for_any_launch(b);
    b->excuses = excuses_ask(b->program, draft_kernel_name(b));
    bounds_config config = {.needs = b->twin->needs,
                            .no_loop_checks = is_disabled(TECHNIQUE_LOOP_CHECKS),
                            .no_block_checks = is_disabled(TECHNIQUE_BLOCK_CHECKS),
                            .no_merged_checks = is_disabled(TECHNIQUE_MERGED_CHECKS),
                            .no_table_checks = is_disabled(TECHNIQUE_TABLE_CHECKS),
                            .no_speculation = is_disabled(TECHNIQUE_SPECULATION),
                            .is_plain = is_plain};
    *out = bounds_pass(&config, b->program);
    return ST_OK;
}

static status patch_twin(twin_draft *b, patch_options options, diag *d)
{
    status st = context_prepare_for_twins(b->context, false, d);
    if (st != ST_OK)
        return st;
    b->excuses = excuses_ask(b->program, draft_kernel_name(b));
    return machine_code_patch(b, options, d);
}

/* `tag` is the parameter's number, from 1; or 0. */
static void pass_argument(tool_launch *launch, const argument *a, uint32_t tag, bounds *passed)
{
    *passed = a->bounds;
    passed->words = (uint32_t)(MAX(a->bounds.hi - a->bounds.lo, 0) / 4);
    passed->info |= tag <= MAX_TAGGED_PARAMETERS ? tag << BOUNDS_TAG_SHIFT : 0;
    launch->needs_ranges |= a->needs_ranges;
    launch->is_partial |= a->is_unchecked;
}

/* A word that the kernel never reads may hold anything, so it is not held against the launch. */
static void pass_table(tool_launch *launch, cubin_span table, bounds *passed)
{
    const parameter_layout *layout = &launch->kernel->layout;
    cubin_span picked = launch->picked;
    for (size_t i = 0; table.size_bytes && i < layout->places.count; i++) {
        parameter_place place = layout->places.at[i];
        uint32_t start = MAX(ALIGN_UP(place.offset_bytes, sizeof(uint64_t)), picked.offset_bytes);
        uint32_t end =
            MIN(place.offset_bytes + place.size_bytes, picked.offset_bytes + picked.size_bytes);
        for (uint32_t at = start; at + sizeof(uint64_t) <= end; at += sizeof(uint64_t)) {
            uint64_t word;
            memcpy(&word, (const char *)launch->parameters[i] + (at - place.offset_bytes),
                   sizeof word);
            if (!may_be_device_pointer(word))
                continue;
            argument a = resolve_pointer(launch->context, launch->request, word, false);
            pass_argument(launch, &a, i + 1, &passed[(at - table.offset_bytes) / sizeof word]);
        }
    }
}

static void pass_arguments(tool_launch *launch, const twin *t, const twin_entry *entry, void *data)
{
    bounds *passed = data;
    const kernel *k = launch->kernel;
    const argument *arguments = launch->state;
    launch->is_partial |= t->has_rootless_accesses && regions_hide_from_lookups();
    for (size_t i = 0; i < entry->argument_count; i++) {
        for (size_t n = 0; n < k->pointer_slots.count; n++) {
            uint32_t slot = k->pointer_slots.at[n];
            const argument_slot *s = &k->prover->slots.at[slot];
            if (s->offset_bytes == entry->argument_offsets[i])
                pass_argument(launch, &arguments[n],
                              is_tensor_map(s) ? 0 : k->slots[slot].parameter + 1, &passed[i]);
        }
    }
    if (entry->patch) {
        pass_table(launch, entry->patch->table, passed + entry->argument_count);
        patch_parameter_complete(entry->patch, passed, launch->request->shared_bytes);
    }
}

/* ---- Reports ---- */

static bool contradicts_proof(const device_report *r, const place_record *place,
                              const launch_plan *plan)
{
    if (settings()->proofs != PROOFS_VERIFY || !checks_proved_sites() || !plan ||
        place->access == ACCESS_FREE || place->marked.kind || twin_is_joint(r->place))
        return false;
    return !(plan->needs[place->site] &
             (r->kind == FAULT_MISALIGNED ? NEEDS_ALIGNMENT : NEEDS_BOUNDS));
}

static bool explain(const tool_report *report, finding *f)
{
    if (contradicts_proof(report->sent, report->place, report->plan)) {
        f->kind = KIND_UNSOUND_PROOF;
        f->doubtful = false;
        f->detail = "this access was proved safe, which is a bug in warpsan";
    }
    return true;
}

ON(tools_wanted, tool_set *set)
{
    static const tool_operations operations = {.plan = plan_launch,
                                               .make_pass = make_pass,
                                               .patch = patch_twin,
                                               .pass_arguments = pass_arguments,
                                               .explain = explain,
                                               .keeps_occupancy = true};
    if (!set->operations[TOOL_MEMCHECK]) {
        set->operations[TOOL_MEMCHECK] = &operations;
        set->checks_on_host = true;
    }
}
