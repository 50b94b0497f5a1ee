/* The versions of an ordered map, against copies of an array. */
#include "profile/tracer/versions.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum { KEYS = 200, KEPT = 5, STEPS = 5000 };

typedef struct {
    version *map;
    uint64_t values[KEYS]; /* 0 where the key is absent */
} model;

static void compare(const model *m)
{
    version_entry wanted = {0};
    for (uint64_t key = 0; key < KEYS; key++) {
        if (m->values[key])
            wanted = (version_entry){key, m->values[key], wanted.rank + 1};
        version_entry found = version_at_most(m->map, key);
        assert_memory_equal(&found, &wanted, sizeof found);
    }
    assert_int_equal(version_count(m->map), wanted.rank);
}

static void old_versions_stay_as_they_were(void **state)
{
    (void)state;
    model now = {0}, kept[KEPT] = {0};
    for (uint64_t step = 1; step <= STEPS; step++) {
        uint64_t key = random() % KEYS;
        now.values[key] = random() % 3 ? step : 0;
        if (now.values[key])
            version_put(&now.map, key, step);
        else
            version_remove(&now.map, key);
        model *old = &kept[random() % KEPT];
        compare(old);
        if (random() % 8 == 0) {
            version_release(old->map);
            version_keep(now.map);
            *old = now;
        }
    }
    compare(&now);
    version_release(now.map);
    for (size_t i = 0; i < KEPT; i++)
        version_release(kept[i].map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(old_versions_stay_as_they_were)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
