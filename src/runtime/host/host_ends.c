/* The block at the host's end of a copy comes from AddressSanitizer, if the program has that, and
 * otherwise from our record of malloc's. */
#include "runtime/host/host_ends.h"

#include "runtime/core/tool_choice.h"
#include "runtime/host/heap_blocks.h"
#include "runtime/objects/address_space.h"
#include "runtime/objects/pointers.h"

#define FROM_ASAN __attribute__((weak, visibility("default")))
FROM_ASAN void *__asan_region_is_poisoned(void *start, size_t size_bytes);
FROM_ASAN int __asan_address_is_poisoned(const volatile void *address);
FROM_ASAN const char *__asan_locate_address(void *address, char *name, size_t name_bytes,
                                            void **base, size_t *size_bytes);
FROM_ASAN int __sanitizer_get_ownership(const volatile void *block);

/* ASan reads the shadow of the whole range, even if that is absurd. */
#define MOST_ASKED_BYTES (1ULL << 32)

typedef struct {
    finding_kind kind;
    heap_block block;
    const char *detail;
} end_fault;

static bool leaves_block(const heap_block *b, uint64_t first, uint64_t size_bytes)
{
    return !object_holds(&(object){.base = b->base, .size_bytes = b->size_bytes}, first,
                         size_bytes);
}

static bool has_asan(void)
{
    return __asan_region_is_poisoned && __asan_address_is_poisoned && __asan_locate_address &&
           __sanitizer_get_ownership;
}

/* Poison inside a block counts only at the copy's end, since it may lie between its rows. */
static bool asan_finds_fault(uint64_t first, uint64_t size_bytes, end_fault *out)
{
    if (!__asan_region_is_poisoned(host_pointer(first), MIN(size_bytes, MOST_ASKED_BYTES)))
        return false;
    void *base = NULL;
    size_t block_bytes = 0;
    const char *place = __asan_locate_address(host_pointer(first), NULL, 0, &base, &block_bytes);
    if (!base)
        return false;
    *out = (end_fault){.kind = KIND_OUT_OF_BOUNDS,
                       .block = {.base = (uintptr_t)base, .size_bytes = block_bytes}};
    if (text_is(place, "heap") && !__sanitizer_get_ownership(base))
        out->kind = KIND_USE_AFTER_FREE;
    if (out->kind == KIND_USE_AFTER_FREE || leaves_block(&out->block, first, size_bytes))
        return true;
    out->detail = "AddressSanitizer has poisoned that part of it";
    return __asan_address_is_poisoned(host_pointer(first + size_bytes - 1));
}

static bool record_finds_fault(host_access side, end_fault *out)
{
    *out = (end_fault){.kind = KIND_OUT_OF_BOUNDS};
    return heap_block_find(side.address, &out->block) &&
           leaves_block(&out->block, side.address + side.offset_bytes, side.size_bytes) &&
           heap_block_is_confirmed(&out->block);
}

static void report(const char *api, host_access side, const end_fault *fault)
{
    const host_stack *stack = stack_capture();
    object block = {.base = fault->block.base,
                    .size_bytes = fault->block.size_bytes,
                    .kind = OBJECT_HOST,
                    .allocated = fault->block.caller ? stack_of_call(fault->block.caller) : NULL};
    LOCKED;
    if (active_tools()->checks_on_host)
        findings_report_call((finding){.kind = fault->kind,
                                       .detail = fault->detail,
                                       .access = side.access,
                                       .address = side.address + side.offset_bytes,
                                       .size_bytes = side.size_bytes,
                                       .api = api},
                             &block, stack);
}

void host_end_check(const char *api, host_access side)
{
    if (!side.address || !side.size_bytes || address_space_holds(side.address))
        return;
    end_fault fault;
    if (has_asan() ? asan_finds_fault(side.address + side.offset_bytes, side.size_bytes, &fault)
                   : record_finds_fault(side, &fault))
        report(api, side, &fault);
}
