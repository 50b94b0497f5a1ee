/* Runs every form of forms.txt, and compares its results with those recorded from a GPU. */
#include "base/file.h"
#include "conformance/results.h"
#include "exec/rig.h"

/* `recorded` holds the family's pattern on one line, and a word for each form on the next. */
static unsigned count_mismatches(arena *mem, const family *rules, const char *recorded)
{
    static _Alignas(16) form_table table;
    const char *heading = arena_printf(mem, "\n%s\n", rules->pattern);
    const char *at = strstr(recorded, heading);
    if (!at) {
        print_error("nothing is recorded for %s\n", rules->pattern);
        return 1;
    }
    at += strlen(heading);
    unsigned mismatches = 0;
    VEC_EACH (f, rules->forms) {
        at += strspn(at, " ");
        str summary = {at, strcspn(at, " \n")};
        at += summary.length;
        results_compute(f, table);
        if (!results_match(rules, f, table, summary)) {
            print_error("differs from the GPU: %s\n", f->text);
            mismatches++;
        }
    }
    return mismatches;
}

static void every_form_matches_the_gpu(void **state)
{
    (void)state;
    arena *mem = arena_create();
    family_list families = families_read(mem, "forms.txt");
    str recorded;
    diag d;
    assert_int_equal(file_read(mem, "recorded.txt", &recorded, &d), ST_OK);
    size_t forms = 0, mismatches = 0;
    VEC_EACH (rules, families) {
        mismatches += count_mismatches(mem, rules, recorded.at);
        forms += rules->forms.count;
    }
    print_message("%zu forms, %d cases each\n", forms, CASES);
    arena_destroy(mem);
    assert_true(forms > 0);
    assert_int_equal(mismatches, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_form_matches_the_gpu)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
