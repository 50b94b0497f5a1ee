/* The allocator behind malloc in kernels. It never touches its memory, so these give it none. */
#include "cpu/exec/access.h"
#include "cpu/exec/heap.h"
#include "exec/rig.h"

enum { BASE = 0x10000, SIZE_BYTES = 0x8000, SLOTS = 64 };

static void blocks_never_overlap_and_merge_when_freed(void **state)
{
    (void)state;
    exec_heap *heap = exec_heap_create(host_pointer(BASE), SIZE_BYTES);
    uint64_t starts[SLOTS] = {0}, ends[SLOTS] = {0};
    for (uint32_t step = 0, seed = 1; step < 5000; step++) {
        seed = seed * 1664525 + 1013904223;
        unsigned i = seed >> 26, size_bytes = 1 + (seed >> 8) % 900,
                 align = 16U << (seed >> 20) % 5;
        assert_true(!starts[i] || exec_heap_give(heap, starts[i]));
        starts[i] = exec_heap_take(heap, size_bytes, align);
        ends[i] = starts[i] ? starts[i] + size_bytes : 0;
        assert_true(starts[i] % align == 0 && ends[i] <= BASE + SIZE_BYTES);
        for (unsigned j = 0; j < SLOTS; j++)
            assert_true(j == i || ends[j] <= starts[i] || ends[i] <= starts[j]);
    }
    for (unsigned i = 0; i < SLOTS; i++)
        assert_int_equal(exec_heap_give(heap, starts[i]), starts[i] != 0);
    assert_int_equal(exec_heap_take(heap, SIZE_BYTES, 0), BASE);
    exec_heap_destroy(heap);
}

static void bad_requests_are_refused(void **state)
{
    (void)state;
    exec_heap *heap = exec_heap_create(host_pointer(BASE), SIZE_BYTES);
    assert_int_equal(exec_heap_take(heap, UINT64_MAX, 0), 0);
    assert_int_equal(exec_heap_take(heap, 8, 48), 0);
    uint64_t address = exec_heap_take(heap, 64, 0);
    assert_false(exec_heap_give(heap, address + 16));
    assert_true(exec_heap_give(heap, address));
    assert_false(exec_heap_give(heap, address));
    exec_heap_destroy(heap);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_never_overlap_and_merge_when_freed),
        cmocka_unit_test(bad_requests_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
