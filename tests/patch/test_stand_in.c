/* Which accesses a patch tests in the place of a twin of PTX, and when it may not take that place.
 */
#include "base/file.h"
#include "ir/clone.h"
#include "ir/slice.h"
#include "lift/lifted.h"
#include "ptx/parse.h"
#include "sass/patch/stand_in.h"

#include <setjmp.h>

#include <cmocka.h>

static arena *mem;
static ptx_module *source;
static cubin file;

static unproved_ptx prove_ptx(const char *name, const char *launch_text)
{
    ptx_symbol *kernel = ptx_module_find(source, name);
    ptx_module slice;
    diag d;
    assert_int_equal(ptx_slice(mem, source, &kernel, 1, &slice, &d), ST_OK);
    const described_launch *launch = launch_read(mem, launch_text);
    argument_hints hints = launch_hints(launch);
    program *p = program_analyse(ptx_clone(mem, &slice), &hints);
    proof result;
    launch_prove(mem, launch, p, 0, &result);
    unproved_ptx left = {p, arena_copy(mem, result.needs, p->site_count)};
    proof_free(&result);
    return left;
}

/* As in "read 8": the role and the root of each access that is tested; or "refused". */
static const char *tested_accesses(const char *name, const char *arguments)
{
    const char *launch = arena_printf(mem, "grid 1 1 1 block 32 1 1 %s", arguments), *text = "";
    unproved_ptx ptx = prove_ptx(name, launch);
    argument_hints hints = launch_hints(launch_read(mem, launch));
    lifted k;
    diag d;
    if (lifted_decode(mem, &file, name, &k, &d) != ST_OK || lifted_lift(mem, &k, &d) != ST_OK ||
        lifted_analyse(mem, &k, &hints, &d) != ST_OK)
        fail_msg("%s", d.message);
    const stand_in *plan = patch_may_stand_in(ptx) ? stand_in_plan(mem, ptx, k.program) : NULL;
    if (!plan)
        return "refused";
    VEC_EACH (s, *k.sites) {
        if (!plan->needs[s->id])
            continue;
        const char *root_name = s->root->kind == ROOT_MERGE ? "merge"
                                : s->root->symbol
                                    ? s->root->symbol->name
                                    : arena_printf(mem, "%u", (unsigned)s->root->offset_bytes);
        text = arena_printf(mem, "%s%s%s %s", text, *text ? ", " : "",
                            s->role == ADDR_READ ? "read" : "write", root_name);
    }
    return text;
}

#define TWO "0:[256] 8:[256]"

static void it_tests_what_the_proof_has_left(void **state)
{
    (void)state;
    assert_string_equal(tested_accesses("gather", TWO " 16:[256]"), "read 8");
    assert_string_equal(tested_accesses("gather", "0:[64] 8:[256] 16:[256]"), "read 8, write 0");
    assert_string_equal(tested_accesses("in_place", TWO), "read 0");
    assert_string_equal(tested_accesses("chooses", TWO " 16:[256] 24:[256]"), "read merge");
    assert_string_equal(tested_accesses("in_variable", TWO), "read table");
    assert_string_equal(tested_accesses("even_tile", TWO), "read shared");
}

static void it_gives_way_where_it_would_miss_a_fault(void **state)
{
    (void)state;
    static const char *const names[] = {"odd_tile", "two_tiles", "on_stack", "chases", "halves"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_string_equal(tested_accesses(names[i], "0:[512] 8:[256]"), "refused");
}

static int open_files(void **state)
{
    (void)state;
    str text, bytes;
    diag d;
    mem = arena_create();
    return file_read(mem, BUILT "/stand_ins.ptx", &text, &d) != ST_OK ||
           ptx_parse(mem, text, &source, &d) != ST_OK ||
           file_read(mem, BUILT "/stand_ins.cubin", &bytes, &d) != ST_OK ||
           cubin_open(mem, bytes, &file, &d) != ST_OK;
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_tests_what_the_proof_has_left),
                                       cmocka_unit_test(it_gives_way_where_it_would_miss_a_fault)};
    int failed = cmocka_run_group_tests(tests, open_files, NULL);
    arena_destroy(mem);
    return failed;
}
