/* Runs each kernel of kernels.cu, as the compiler optimises it and as it emits it for debugging. */
#include "exec/rig.h"

enum { BUFFER_BYTES = 4 << 16 };

static void run_kernel(rig *r, const char *name)
{
    const uint32_t *shape =
        exec_program_variable(r->program, arena_printf(r->mem, "%s_launch", name), NULL);
    assert_non_null(shape);
    uint32_t *finished = rig_buffer(r, sizeof *finished);
    void *arguments[] = {rig_buffer(r, BUFFER_BYTES), finished};
    r->launch.cooperative = shape[2];
    rig_expect_ok(r, name, shape[0], shape[1], (void *)arguments);
    if (*finished != shape[0] * shape[1])
        fail_msg("%s: %u threads finished", name, *finished);
}

static void run_all(const char *path, uint32_t workers)
{
    rig *r = rig_create_from_file(path);
    r->launch.max_workers = workers;
    unsigned kernels = 0;
    VEC_EACH (f, r->module->functions) {
        if ((*f)->is_kernel) {
            run_kernel(r, (*f)->symbol->name);
            kernels++;
        }
    }
    assert_true(kernels > 10);
    rig_destroy(r);
}

static void optimised_on_one_worker(void **state)
{
    (void)state;
    run_all(PTX_DIR "/optimised.ptx", 1);
}

static void optimised_on_three_workers(void **state)
{
    (void)state;
    run_all(PTX_DIR "/optimised.ptx", 3);
}

static void built_for_debugging(void **state)
{
    (void)state;
    run_all(PTX_DIR "/debug.ptx", 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(optimised_on_one_worker),
        cmocka_unit_test(optimised_on_three_workers),
        cmocka_unit_test(built_for_debugging),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
