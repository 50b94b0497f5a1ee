/* Kernels from Triton are proved whole, and not with a byte too few in any of their objects. */
#include "prove/recorded.h"

#include <setjmp.h>

#include <cmocka.h>

static const char *const paths[] = {"triton/softmax.ptx", "triton/transpose.ptx",
                                    "triton/product_mma.ptx", "triton/product_wgmma.ptx"};

static arena *mem;

static recorded_launch read_launch(const char *path)
{
    recorded_launch r;
    diag d;
    if (recorded_launch_read(mem, path, &r, &d) != ST_OK)
        fail_msg("%s", d.message);
    return r;
}

static unsigned count_unproved(const recorded_launch *r, bool matrices_only)
{
    proof result;
    unsigned count = 0;
    prove(r->prover, &r->launch, &result);
    VEC_EACH (s, r->program->routines.at[0]->sites)
        count += result.needs[s->id] && (!matrices_only || s->extent == EXTENT_MATRIX);
    proof_free(&result);
    return count;
}

static void buffers_are_exact_to_the_byte(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        recorded_launch r = read_launch(paths[i]);
        if (count_unproved(&r, false))
            fail_msg("%s is not proved", paths[i]);
        for (size_t at = GRID_INPUTS; at < GRID_INPUTS + r.prover->slots.count; at++) {
            r.launch.inputs[at].room.after--;
            if (r.launch.inputs[at].is_pointer && !count_unproved(&r, false))
                fail_msg("%s is proved with a byte too few in input %zu", paths[i], at);
            r.launch.inputs[at].room.after++;
        }
    }
}

static void shared_memory_is_exact_to_the_byte(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        recorded_launch r = read_launch(paths[i]);
        r.launch.shared_bytes--;
        if (!count_unproved(&r, r.prover->has_matrices))
            fail_msg("%s is proved with a byte too few", paths[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(buffers_are_exact_to_the_byte),
                                       cmocka_unit_test(shared_memory_is_exact_to_the_byte)};
    mem = arena_create();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_destroy(mem);
    return failures;
}
