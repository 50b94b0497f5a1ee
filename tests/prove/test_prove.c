/* What the proof must achieve on compiled kernels, and how seldom it must run. That it claims no
 * more than is true is the concern of tests/soundness. */
#include "base/file.h"
#include "ir/slice.h"
#include "prove/verdicts/verdicts.h"
#include "ptx/parse.h"

#include <setjmp.h>

#include <cmocka.h>

enum { THREADS = 64, ADDRESS = 1 << 30 };

typedef struct {
    const char *kernel;
    int blocks, n, m;
    int64_t size_bytes;
    unsigned skew_bytes;
} call;

static arena *mem;

static const prover *prover_for(const char *kernel)
{
    str text = {0};
    ptx_module *m = NULL, *slice = ARENA_NEW(mem, ptx_module);
    diag d;
    if (file_read(mem, KERNELS_PTX, &text, &d) != ST_OK ||
        ptx_parse_lazily(mem, text, &m, &d) != ST_OK ||
        ptx_slice(mem, m, &(ptx_symbol *){ptx_module_find(m, kernel)}, 1, slice, &d) != ST_OK)
        fail_msg("%s", d.message);
    return prover_create(program_analyse(slice, NULL));
}

static proof_input number(int64_t value)
{
    return (proof_input){{value, value, 1}};
}

static proof_launch launch_of(const prover *p, call c)
{
    proof_input *inputs = ARENA_ARRAY(mem, proof_input, GRID_INPUTS + p->slots.count);
    for (int axis = 0; axis < GRID_INPUTS; axis++)
        inputs[axis] = number(axis ? 1 : c.blocks);
    proof_input *input = inputs + GRID_INPUTS;
    VEC_EACH (slot, p->slots) {
        *input = number(slot->may_point           ? ADDRESS + (int)c.skew_bytes
                        : slot->offset_bytes == 8 ? c.n
                                                  : c.m);
        if (slot->may_point && c.size_bytes)
            *input = (proof_input){input->numbers, .is_pointer = true,
                                   .align_bytes = c.skew_bytes ? c.skew_bytes : 16,
                                   .room = {0, c.size_bytes}};
        input++;
    }
    return (proof_launch){inputs, {THREADS, 1, 1}};
}

/* About the first site that is not proved. */
static doubt doubt_about(call c)
{
    const prover *p = prover_for(c.kernel);
    proof_launch launch = launch_of(p, c);
    proof result;
    prove(p, &launch, &result);
    doubt first = DOUBT_NONE;
    for (uint32_t i = 0; i < p->program->site_count && !first; i++)
        first = result.doubts[i];
    assert_int_equal(first == DOUBT_NONE, result.unproved_count == 0);
    proof_free(&result);
    return first;
}

static void bounds_are_exact_to_the_byte(void **state)
{
    (void)state;
    static const call calls[] = {
        {"guarded", 2, 100, 0, 4 * 100},
        {"unguarded", 3, 0, 0, 4 * 3 * THREADS},
        {"grid_stride", 2, 100001, 0, 4 * 100001},
        {"unrolled_rows", 2, 100, 39, 4 * 100 * 39},
        {"long_stride", 1, 100, 0, 4 * (100 * 999 + THREADS)},
        {"triangular", 2, 99, 0, 4 * 99 * 99},
        {"clamped_stencil", 2, 100, 0, 4 * 100},
        {"transposed", 4, 13, 17, 4 * 13 * 17},
        {"halving", 5, 0, 0, 4 * 5 * THREADS},
        {"loaded_byte", 1, 0, 0, 4 * 256},
        {"unrolled_grid_stride", 2, 100001, 0, 4 * 100001},
        {"packed_triangle", 2, 100, 100, 4 * 5050},
        {"neighbours", 4, 13, 17, 4 * 13 * 17},
        {"bisection", 1, 1000, 5, 4 * 1000},
        {"compaction", 1, 39, 0, 4 * 39},
        {"hashed", 1, 0, 0, 4 * 200},
        {"rounded_up", 1, 81, 0, 4 * 12},
        {"persistent", 7, 0, 0, 4 * 1024},
        {"sine", 1, 0, 0, 4 * 2},
        {"two_calls", 2, 100, 39, 4 * 100 * 39},
    };
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        call c = calls[i];
        if (doubt_about(c))
            fail_msg("%s: %s", c.kernel, doubt_text(doubt_about(c)));
        c.size_bytes--;
        if (!doubt_about(c))
            fail_msg("%s is proved with a byte too few", c.kernel);
    }
}

static void doubts_name_their_cause(void **state)
{
    (void)state;
    assert_int_equal(doubt_about((call){"guarded", 2, 101, 0, 400}), DOUBT_RANGE);
    assert_int_equal(doubt_about((call){"guarded", 2, 100, 0, 0}), DOUBT_NO_OBJECT);
    assert_int_equal(doubt_about((call){"guarded", 2, 100, 0, 400, 2}), DOUBT_ALIGNMENT);
    assert_int_equal(doubt_about((call){"loaded_index", 1, 0, 0, 400}), DOUBT_DATA);
    assert_int_equal(doubt_about((call){"loaded_pointer", 1, 0, 0, 400}), DOUBT_LOADED_POINTER);
    assert_int_equal(doubt_about((call){"long_chain", 1, 3, 7, 400}), DOUBT_DEPTH);
}

static void an_access_that_never_runs_needs_no_object(void **state)
{
    (void)state;
    assert_int_equal(doubt_about((call){"guarded", 2, 0, 0, 0}), DOUBT_NONE);
}

static void a_function_is_proved_only_if_all_its_calls_are(void **state)
{
    (void)state;
    assert_int_equal(doubt_about((call){"two_calls", 1, 0, 0, 12}), DOUBT_NONE);
    assert_int_equal(doubt_about((call){"two_calls", 1, 0, 0, 11}), DOUBT_RANGE);
    assert_int_not_equal(doubt_about((call){"recursive", 1, 1000, 0, 4 * 999}), DOUBT_NONE);
}

static void an_index_that_wraps_past_its_guard_is_not_proved(void **state)
{
    (void)state;
    assert_int_equal(doubt_about((call){"overflowing", 1, 5, 10, 400}), DOUBT_NONE);
    assert_int_equal(doubt_about((call){"overflowing", 1, 1 << 16, 1 << 15, 1LL << 40}),
                     DOUBT_RANGE);
}

/* A verdict is new until its plan is set. */
static bool is_proved(verdict_memory *memory, const prover *p, call c, unsigned *proofs)
{
    proof_launch launch = launch_of(p, c);
    verdict *v = verdicts_find(memory, &launch);
    *proofs += !v->plan;
    v->plan = v;
    return !v->proof.unproved_count;
}

static void a_verdict_serves_larger_buffers_but_no_smaller(void **state)
{
    (void)state;
    const prover *p = prover_for("guarded");
    verdict_memory *memory = verdicts_create(p);
    unsigned proofs = 0;
    for (int size_bytes = 400; size_bytes < 500; size_bytes++)
        assert_true(is_proved(memory, p, (call){NULL, 2, 100, 0, size_bytes}, &proofs));
    assert_int_equal(proofs, 1);
    assert_false(is_proved(memory, p, (call){NULL, 2, 100, 0, 399}, &proofs));
    assert_true(is_proved(memory, p, (call){NULL, 2, 100, 0, 400}, &proofs));
    verdicts_destroy(memory);
}

static void a_growing_argument_needs_few_proofs(void **state)
{
    (void)state;
    enum { LENGTH = 5000 };
    const prover *p = prover_for("grid_stride");
    verdict_memory *memory = verdicts_create(p);
    unsigned proofs = 0;
    for (int n = 1; n <= LENGTH + 3; n++)
        assert_int_equal(is_proved(memory, p, (call){NULL, 2, n, 0, 4 * LENGTH}, &proofs),
                         n <= LENGTH);
    assert_in_range(proofs, 2, LENGTH / 100);
    verdicts_destroy(memory);
}

static void inputs_that_change_together_need_few_proofs(void **state)
{
    (void)state;
    enum { BLOCKS = 1000, SIZE_BYTES = 4 * BLOCKS * THREADS };
    const prover *p = prover_for("trailing");
    verdict_memory *memory = verdicts_create(p);
    unsigned proofs = 0;
    for (int done = 0; done < BLOCKS; done++) {
        call c = {NULL, BLOCKS - done, done * THREADS, 0, SIZE_BYTES};
        assert_true(is_proved(memory, p, c, &proofs));
    }
    assert_in_range(proofs, 1, 3);
    assert_false(
        is_proved(memory, p, (call){NULL, BLOCKS - 4, 5 * THREADS, 0, SIZE_BYTES}, &proofs));
    assert_false(is_proved(memory, p, (call){NULL, 1, BLOCKS * THREADS, 0, SIZE_BYTES}, &proofs));
    verdicts_destroy(memory);
}

static void a_size_that_follows_its_buffer_needs_few_proofs(void **state)
{
    (void)state;
    const prover *p = prover_for("grid_stride");
    verdict_memory *memory = verdicts_create(p);
    unsigned proofs = 0;
    for (int i = 1; i < 1000; i++) {
        int n = 1000 + i * i * 37 % 9973;
        assert_true(is_proved(memory, p, (call){NULL, 2, n, 0, 4L * n}, &proofs));
    }
    assert_in_range(proofs, 1, 20);
    assert_false(is_proved(memory, p, (call){NULL, 2, 5000, 0, 4 * 5000 - 1}, &proofs));
    verdicts_destroy(memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bounds_are_exact_to_the_byte),
        cmocka_unit_test(doubts_name_their_cause),
        cmocka_unit_test(an_access_that_never_runs_needs_no_object),
        cmocka_unit_test(an_index_that_wraps_past_its_guard_is_not_proved),
        cmocka_unit_test(a_verdict_serves_larger_buffers_but_no_smaller),
        cmocka_unit_test(a_growing_argument_needs_few_proofs),
        cmocka_unit_test(inputs_that_change_together_need_few_proofs),
        cmocka_unit_test(a_size_that_follows_its_buffer_needs_few_proofs),
        cmocka_unit_test(a_function_is_proved_only_if_all_its_calls_are),
    };
    mem = arena_create();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_destroy(mem);
    return failures;
}
