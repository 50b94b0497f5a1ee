/* Patches without a GPU. Their logic is tested by lifting the patched code again: where a failed
 * test ends the thread, the prover must find the accesses safe. test_scenes.py runs them. */
#include "base/file.h"
#include "patch/patched.h"
#include "sass/bank_layout.h"
#include "sass/patch/encode.h"

#include <setjmp.h>

#include <cmocka.h>

enum { MOST_REGISTERS = 255, ROUTINE_REGISTERS = 24, THREADS = 256, BUFFER_BYTES = 4096 };
enum { TESTED = PATCH_TESTED_SM, EXTRA = 100 };

static const unsigned architectures[] = {75, 80, 90, 100, 120};
static arena *mem;

static const cubin *cubin_named(const char *name)
{
    cubin *file = ARENA_NEW(mem, cubin);
    str bytes = {0};
    diag d;
    if (file_read(mem, arena_printf(mem, "%s/%s.cubin", BUILT, name), &bytes, &d) != ST_OK ||
        cubin_open(mem, bytes, file, &d) != ST_OK)
        fail_msg("%s", d.message);
    return file;
}

static const cubin *cubin_for(unsigned sm)
{
    return cubin_named(arena_printf(mem, "kernels-%u", sm));
}

static patched *patch(const cubin *file, const char *name, unsigned register_limit)
{
    patched *k = ARENA_NEW(mem, patched);
    diag d;
    if (patched_make(mem, file, name, register_limit, k, &d) != ST_OK)
        fail_msg("%s for sm_%u: %s", name, file->sm, d.message);
    return k;
}

static sass_word word_at(str code, size_t offset)
{
    sass_word word;
    memcpy(&word, code.at + offset, sizeof word);
    return word;
}

static void note_end(sass_register r, bool is_def, void *end)
{
    (void)is_def;
    if (r.file == FILE_R)
        *(unsigned *)end = MAX(*(unsigned *)end, (unsigned)r.number + r.count);
}

/* A subroutine's sites are there once for each call. */
static size_t count_accesses(const site_list *sites)
{
    size_t count = 0;
    VEC_EACH (s, *sites) {
        const site *first = sites->at;
        while (first->instr->origin != s->instr->origin || first->space != s->space)
            first++;
        count += first == s;
    }
    return count;
}

static void expect_sound_code(const patched *k)
{
    unsigned end = 0;
    for (uint32_t at = 0; at < k->twin.code.length; at += SASS_INSTR_BYTES) {
        sass_instr instr;
        if (!sass_decode(k->file.sm, word_at(k->twin.code, at), at, &instr))
            fail_msg("%s for sm_%u has a bad word at %#x", k->twin.name, k->file.sm, at);
        sass_visit_registers(&instr, note_end, &end);
        for (unsigned i = 0; i < instr.operand_count; i++)
            if (instr.operands[i].kind == OPERAND_TARGET)
                assert_in_range(instr.operands[i].value, 0, k->twin.code.length - 1);
    }
    assert_true(end + 2 <= k->twin.registers);
    assert_null(k->result.unchecked);
    assert_int_equal(k->result.layout.places.count, count_accesses(k->original.sites));
}

/* Before sm_90 any instruction may read a __constant__ variable, which is refused. */
static bool can_be_patched(unsigned sm, const char *name)
{
    return sm >= TESTED || !text_starts_with(name, "reads_");
}

static void every_access_gets_a_test_within_the_limit(void **state)
{
    (void)state;
    for (size_t i = 0; i <= COUNT_OF(architectures); i++) {
        const cubin *file =
            i < COUNT_OF(architectures) ? cubin_for(architectures[i]) : cubin_named("linked");
        cubin_names names = cubin_kernel_names(mem, file);
        assert_true(names.count > 20);
        VEC_EACH (name, names) {
            if (!can_be_patched(file->sm, *name))
                continue;
            expect_sound_code(patch(file, *name, MOST_REGISTERS));
            const patched *cramped = patch(file, *name, 0);
            expect_sound_code(cramped);
            assert_int_equal(cramped->twin.registers,
                             MAX(cramped->original.kernel.registers, ROUTINE_REGISTERS));
        }
    }
}

static void arguments_need_no_register_and_no_look_up(void **state)
{
    (void)state;
    const cubin *file = cubin_for(TESTED);
    static const char *const names[] = {"gather", "predicates", "in_shared", "copies"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const patched *k = patch(file, names[i], MOST_REGISTERS);
        assert_int_equal(k->twin.registers, MAX(k->original.kernel.registers, ROUTINE_REGISTERS));
        assert_false(k->result.layout.looks_up_ranges);
    }
    assert_false(patch(file, "swaps", MOST_REGISTERS)->result.layout.looks_up_ranges);
    assert_false(patch(file, "picks", MOST_REGISTERS)->result.layout.looks_up_ranges);
    assert_true(patch(file, "chases", MOST_REGISTERS)->result.layout.looks_up_ranges);
}

/* ---- Addresses ---- */

static sass_instr instr_at(const patched *k, uint32_t offset_bytes)
{
    sass_instr instr;
    assert_true(sass_decode(TESTED, word_at(k->twin.code, offset_bytes), offset_bytes, &instr));
    return instr;
}

/* In the twin's copy of the original. */
static unsigned count_operands(const patched *k, sass_operand_kind kind, int64_t value)
{
    unsigned count = 0;
    for (uint32_t at = k->original.kernel.code.length; at < k->twin.code.length;
         at += SASS_INSTR_BYTES) {
        sass_instr instr = instr_at(k, at);
        for (unsigned i = 0; i < instr.operand_count; i++)
            count += instr.operands[i].kind == kind && instr.operands[i].value == value;
    }
    return count;
}

static void a_relocated_variable_is_a_root_and_stays_the_originals(void **state)
{
    (void)state;
    const patched *k = patch(cubin_named("linked"), "writes_variable", MOST_REGISTERS);
    unsigned rooted = 0;
    VEC_EACH (s, *k->original.sites)
        rooted += source_of(s) == FROM_VARIABLE;
    assert_int_equal(rooted, 2);
    assert_int_equal(k->original.kernel.references.count, 4);
    assert_int_equal(k->twin.references.count, 0);
    assert_true(count_operands(k, OPERAND_IMMEDIATE, ORIGINAL_VARIABLES >> 32) >= 4);
}

static void relocations_follow_their_calls(void **state)
{
    (void)state;
    const patched *k = patch(cubin_named("linked"), "prints", MOST_REGISTERS);
    unsigned callees = 0, return_points = 0;
    assert_null(k->twin.unresolved);
    VEC_EACH (reference, k->twin.references) {
        const cubin_address *to = &k->twin.addresses.at[reference->address];
        bool is_callee = reference->part == REFERS_TO_CALLEE;
        uint32_t call = is_callee ? reference->offset_bytes : to->addend - SASS_INSTR_BYTES;
        assert_int_equal(instr_at(k, call).op, SASS_CALL);
        assert_true(call > k->original.kernel.code.length);
        *(is_callee ? &callees : &return_points) += 1;
    }
    assert_int_equal(callees, 2);
    assert_true(return_points >= 2 * callees);
}

static void linked_functions_become_subroutines(void **state)
{
    (void)state;
    const patched *k = patch(cubin_named("linked"), "calls", MOST_REGISTERS);
    assert_int_equal(k->original.kernel.subroutines.count, 2);
    assert_null(k->twin.unresolved);
    VEC_EACH (s, *k->original.sites)
        assert_int_equal(source_of(s), FROM_ARGUMENT);
    assert_int_equal(k->original.sites->count,
                     patch(cubin_for(TESTED), "calls", 0)->original.sites->count);
}

static void a_call_returns_to_the_steps_that_follow_it(void **state)
{
    (void)state;
    const patched *k = patch(cubin_for(TESTED), "prints_and_chooses", MOST_REGISTERS);
    uint32_t at = k->original.kernel.code.length;
    while (instr_at(k, at).op != SASS_LEPC)
        at += SASS_INSTR_BYTES;
    assert_int_equal(instr_at(k, instr_at(k, at).operands[1].value - SASS_INSTR_BYTES).op,
                     SASS_CALL);
}

static void a_pointer_to_a_constant_leads_to_the_originals(void **state)
{
    (void)state;
    const patched *k = patch(cubin_for(TESTED), "points_at_constant", MOST_REGISTERS);
    assert_int_equal(k->result.parameter.header.constants, ORIGINAL_VARIABLES);
    assert_int_equal(count_operands(k, OPERAND_CONSTANT, bank_layout_of(TESTED)->constants), 0);
}

/* ---- Lifted again ---- */

static sass_word exit_word(const sass_code *code)
{
    const sass_instr *instr = code->instrs;
    while (instr->op != SASS_EXIT || sass_is_guarded(instr))
        instr++;
    return instr->word;
}

static lifted *lift_without_failures(const patched *k)
{
    lifted *again = ARENA_NEW(mem, lifted);
    str code = k->twin.code;
    char *cut = arena_copy(mem, code.at, code.length);
    sass_word end = exit_word(&k->original.code);
    for (uint32_t at = 0; at < code.length; at += SASS_INSTR_BYTES) {
        sass_instr instr;
        if (!sass_decode(TESTED, word_at(code, at), at, &instr) || instr.op != SASS_BRA ||
            !sass_has(&instr, "ANY"))
            continue;
        sass_word of_one_thread = instr.word ^ encode_warp_branch() ^ encode_branch();
        memcpy(cut + at, &of_one_thread, sizeof of_one_thread);
        memcpy(cut + instr.operands[instr.operand_count - 1].value, &end, sizeof end);
    }
    again->kernel = k->twin;
    again->kernel.code.at = cut;
    diag d;
    if (sass_read_kernel(mem, &again->kernel, &again->code, &d) != ST_OK ||
        lifted_lift(mem, again, &d) != ST_OK || lifted_analyse(mem, again, NULL, &d) != ST_OK)
        fail_msg("%s", d.message);
    return again;
}

/* The buffer of each argument straddles a multiple of 4 GiB. */
static int64_t base_of(uint32_t offset_bytes)
{
    return ((INT64_C(0x7f00) + offset_bytes) << 32) - BUFFER_BYTES / 2;
}

/* The tests are told of buffers that are larger than the true ones by so much on each side. */
static char *fill_arguments(const patched *k, reach excess)
{
    const cubin_kernel *own = &k->original.kernel;
    char *bytes = arena_alloc(mem, cubin_arguments_bytes(&k->twin));
    VEC_EACH (p, own->parameters)
        memcpy(bytes + p->offset_bytes,
               &(int64_t){p->size_bytes == sizeof(int64_t) ? base_of(p->offset_bytes) : EXTRA},
               p->size_bytes);
    bounds *passed = (bounds *)(bytes + VEC_LAST(k->twin.parameters).offset_bytes +
                                patch_bounds_offset(0)),
           *next = passed;
    VEC_EACH (offset, k->result.layout.kernels.at->argument_offsets)
        *next++ = (bounds){base_of(*offset) - excess.before,
                           base_of(*offset) + BUFFER_BYTES + excess.after};
    patch_parameter_complete(&k->result.parameter, passed, BUFFER_BYTES + excess.after);
    return bytes;
}

static unsigned count_unsafe(const char *name, reach excess)
{
    const patched *k = patch(cubin_for(TESTED), name, MOST_REGISTERS);
    const lifted *again = lift_without_failures(k);
    const prover *p = prover_create(again->program);
    const char *bytes = fill_arguments(k, excess);
    proof_input *inputs = ARENA_ARRAY(mem, proof_input, GRID_INPUTS + p->slots.count);
    for (int axis = 0; axis < GRID_INPUTS; axis++)
        inputs[axis].numbers = (number_set){1, 1, 1};
    for (size_t i = 0; i < p->slots.count; i++) {
        argument_slot slot = p->slots.at[i];
        int64_t value = 0;
        memcpy(&value, bytes + slot.offset_bytes, slot.width_bytes);
        bool is_pointer = slot.may_point && value == base_of(slot.offset_bytes);
        inputs[GRID_INPUTS + i] = (proof_input){
            {value, value, 1}, is_pointer, is_pointer, 16, {0, is_pointer ? BUFFER_BYTES : 0}};
    }
    proof result;
    prove(p, &(proof_launch){inputs, {THREADS, 1, 1}, BUFFER_BYTES}, &result);
    unsigned unsafe = 0;
    assert_int_equal(again->sites->count, k->original.sites->count);
    for (size_t i = 0; i < again->sites->count; i++)
        unsafe += (result.needs[i] & NEEDS_BOUNDS) != 0;
    proof_free(&result);
    return unsafe;
}

static void what_passes_a_test_is_inside_its_buffer(void **state)
{
    (void)state;
    static const char *const names[] = {"gather", "neighbours", "guarded_gather", "copies"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_int_equal(count_unsafe(names[i], (reach){0, 0}), 0);
        assert_int_equal(count_unsafe(names[i], (reach){0, sizeof(int)}), 1);
        assert_int_equal(count_unsafe(names[i], (reach){sizeof(int), 0}), 1);
    }
}

int main(void)
{
    mem = arena_create();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_access_gets_a_test_within_the_limit),
        cmocka_unit_test(arguments_need_no_register_and_no_look_up),
        cmocka_unit_test(a_relocated_variable_is_a_root_and_stays_the_originals),
        cmocka_unit_test(relocations_follow_their_calls),
        cmocka_unit_test(linked_functions_become_subroutines),
        cmocka_unit_test(a_call_returns_to_the_steps_that_follow_it),
        cmocka_unit_test(a_pointer_to_a_constant_leads_to_the_originals),
        cmocka_unit_test(what_passes_a_test_is_inside_its_buffer)};
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_destroy(mem);
    return failed;
}
