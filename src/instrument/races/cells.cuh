/* Finds the cell of an address, stamps it, and compares the access with the stamps that it holds.
 */
#ifndef WARPSAN_INSTRUMENT_RACES_CELLS_CUH
#define WARPSAN_INSTRUMENT_RACES_CELLS_CUH

#include "instrument/races/clocks.cuh"

/* ---- Pages ----
 *
 * A key is a generation, a page's number, and a bit that is set while the page is cleared. Stamps
 * hold only the low bits of their generation, so a page is cleared when it moves on to a new era.
 */

enum { ERA_BITS = 5, KEY_GENERATION_SHIFT = 64 - GENERATION_BITS, KEY_IS_BUSY = 1 };
enum { PAGE_PROBES = 128, SHARED_PAGE_BIT = 40, SHARED_BLOCK_BITS = 18 };

ABI_FUNCTION void clear_page(race_cell *page)
{
#pragma unroll 4
    for (uint32_t i = 0; i < PAGE_CELLS; i++)
        page[i] = {};
    __threadfence();
}

/* Whether the slot now holds the page. A launch takes only from earlier ones. */
ABI_FUNCTION bool claim_page(uint64_t *slot, uint64_t wanted, race_cell *page)
{
    for (uint64_t key; (key = fresh(*slot)) != wanted;) {
        if (key == (wanted | KEY_IS_BUSY))
            continue;
        if (key >> KEY_GENERATION_SHIFT >= wanted >> KEY_GENERATION_SHIFT || (key & KEY_IS_BUSY))
            return false;
        bool is_dirty = key && (key ^ wanted) >> (KEY_GENERATION_SHIFT + ERA_BITS);
        if (atomicCAS((atomic_word *)slot, key, wanted | is_dirty) == key && is_dirty) {
            clear_page(page);
            atomicExch((atomic_word *)slot, wanted);
        }
    }
    return true;
}

/* NULL if the pool is full. Clusters take turns with the slots for shared memory. */
ABI_FUNCTION race_cell *find_cell(const race_thread &t, uint64_t address, uint32_t granule_shift)
{
    bool is_shared = address & RACE_SHARED;
    if (is_shared) {
        uint64_t block = t.shared_slot + ((uint32_t)address >> RACE_RANK_SHIFT);
        address = block << SHARED_BLOCK_BITS | address % (1 << SHARED_BLOCK_BITS);
    }
    uint64_t granule = address >> granule_shift;
    uint64_t number = (granule >> PAGE_CELL_BITS) % (1ULL << SHARED_PAGE_BIT);
    number |= (uint64_t)is_shared << SHARED_PAGE_BIT;
    uint64_t wanted = (uint64_t)t.launch.generation << KEY_GENERATION_SHIFT | number << 1;
    uint32_t slot = __umulhi(number * 0x9E3779B97F4A7C15 >> 32, t.launch.page_count);
#pragma unroll 1
    for (uint32_t probe = 0; probe < PAGE_PROBES; probe++) {
        race_cell *page = in_global(t.launch.pages) + (uint64_t)slot * PAGE_CELLS;
        if (claim_page(in_global(t.launch.page_keys) + slot, wanted, page))
            return page + granule % PAGE_CELLS;
        slot = slot + 1 == t.launch.page_count ? 0 : slot + 1;
    }
    return nullptr;
}

/* ---- Stamps ----
 *
 * From the top: a generation, a manner, a place, a thread and a time. */

enum { STAMP_ERA_SHIFT = 64 - ERA_BITS, STAMP_MANNER_SHIFT = STAMP_ERA_SHIFT - MANNER_BITS };

struct access {
    uint64_t address, stamp;
    bool writes;
};

ABI_FUNCTION uint64_t make_stamp(const race_thread &t, uint32_t manner, uint32_t place)
{
    return (uint64_t)t.launch.generation << STAMP_ERA_SHIFT |
           (uint64_t)manner << STAMP_MANNER_SHIFT |
           ((uint64_t)place << t.thread_bits | t.id) << t.time_bits | t.time;
}

ABI_FUNCTION uint32_t manner_of(uint64_t stamp)
{
    return (uint8_t)(stamp >> STAMP_MANNER_SHIFT);
}

ABI_FUNCTION uint32_t place_of(const race_thread &t, uint64_t stamp)
{
    return stamp % (1ULL << STAMP_MANNER_SHIFT) >> (t.thread_bits + t.time_bits);
}

ABI_FUNCTION uint32_t thread_of(const race_thread &t, uint64_t stamp)
{
    return (stamp >> t.time_bits) % (1ULL << t.thread_bits);
}

ABI_FUNCTION bool is_strong(uint64_t stamp)
{
    return manner_of(stamp) <= SCOPE_DEVICE;
}

/* Not a stamp that is empty, another launch's, or of another cluster's shared memory. */
ABI_FUNCTION bool is_live(const race_thread &t, const access &a, uint64_t stamp)
{
    return stamp && !((stamp ^ a.stamp) >> STAMP_ERA_SHIFT) &&
           (!(a.address & RACE_SHARED) || distance_to(t, thread_of(t, stamp)) != APART_CLUSTERS);
}

/* No barrier completes an asynchronous copy, and neither does the order of its own thread. */
ABI_FUNCTION bool happens_before(const race_thread &t, uint64_t stamp)
{
    uint32_t thread = thread_of(t, stamp), time = stamp % (1ULL << t.time_bits);
    return (manner_of(stamp) != MANNER_ASYNC && barriers_cover(t, thread, time)) ||
           clock_covers(t, thread, time);
}

ABI_FUNCTION bool are_morally_strong(const race_thread &t, uint64_t own, uint64_t other)
{
    uint32_t scope = min(manner_of(own), manner_of(other));
    return is_strong(own) && is_strong(other) &&
           distance_to(t, thread_of(t, other)) <= APART_WARPS + scope;
}

ABI_FUNCTION bool may_be_same_value(const race_thread &t, uint64_t own, uint64_t other)
{
    return manner_of(own) == manner_of(other) && !is_strong(own) &&
           !(t.launch.reports_same_value && manner_of(own) >= MANNER_FIRST_HASH);
}

ABI_FUNCTION bool races_with(const race_thread &t, const access &a, uint64_t other, bool is_write)
{
    if (!is_live(t, a, other) || other == a.stamp || happens_before(t, other) ||
        are_morally_strong(t, a.stamp, other))
        return false;
    if (is_write && is_strong(other) && !is_strong(a.stamp) && (t.flags & observed_bit(a.address)))
        return false;
    return !(is_write && a.writes && may_be_same_value(t, a.stamp, other));
}

/* Whether all that would race with the stamp from now on races with the access too. */
ABI_FUNCTION bool supersedes(const race_thread &t, const access &a, uint64_t stamp)
{
    if (!is_live(t, a, stamp))
        return false;
    bool is_as_weak =
        !is_strong(a.stamp) || (is_strong(stamp) && manner_of(a.stamp) <= manner_of(stamp));
    return is_as_weak && happens_before(t, stamp);
}

/* The log2 of the least aligned group of threads that holds both; more if no block does. */
ABI_FUNCTION uint32_t spread_of(const race_thread &t, uint32_t one, uint32_t other)
{
    uint32_t block_first = one - one % t.block_threads;
    if (other - block_first >= t.block_threads)
        return 32;
    return 32 - __clz((int)((one - block_first) ^ (other - block_first)));
}

/* Which of a pair the access replaces; or -1. Of accesses that nothing orders it keeps two that lie
 * furthest apart, since a barrier that orders both before a later one then orders them all. */
ABI_FUNCTION int choose_stamp(const race_thread &t, const access &a, stamp_pair pair)
{
    uint64_t first = pair.stamps[0], second = pair.stamps[1];
    if (first == a.stamp || second == a.stamp)
        return -1;
    if (!is_live(t, a, first) || supersedes(t, a, first))
        return 0;
    if (!is_live(t, a, second) || supersedes(t, a, second))
        return 1;
    uint32_t kept = thread_of(t, first);
    return spread_of(t, kept, t.id) > spread_of(t, kept, thread_of(t, second)) ? 1 : -1;
}

ABI_FUNCTION stamp_pair read_pair(const stamp_pair *at)
{
    stamp_pair pair;
    asm volatile("ld.volatile.global.v2.u64 {%0, %1}, [%2];"
                 : "=l"(pair.stamps[0]), "=l"(pair.stamps[1])
                 : "l"(__cvta_generic_to_global(at))
                 : "memory");
    return pair;
}

struct conflict {
    uint64_t stamp; /* or 0 */
    bool is_write;
};

ABI_FUNCTION conflict find_conflict(const race_thread &t, const access &a, const race_cell &seen)
{
#pragma unroll 1
    for (uint32_t i = 0; i < (a.writes ? 4 : 2); i++) {
        stamp_pair pair = i < 2 ? seen.writes : seen.reads;
        uint64_t stamp = i % 2 ? pair.stamps[1] : pair.stamps[0];
        if (races_with(t, a, stamp, i < 2))
            return {stamp, i < 2};
    }
    return {};
}

/* The cell is read again once it is stamped, so that of two accesses at once, one sees the other.
 * A cell fills one sector of the cache, which keeps the exchange and that read in order. */
ABI_FUNCTION conflict visit_cell(const race_thread &t, const access &a, race_cell *cell)
{
    enum { MAX_ATTEMPTS = 6 };
    conflict found = {};
#pragma unroll 1
    for (uint32_t attempts = MAX_ATTEMPTS;; attempts--) {
        race_cell seen = {read_pair(&cell->reads), read_pair(&cell->writes)};
        if (!found.stamp)
            found = find_conflict(t, a, seen);
        stamp_pair own = a.writes ? seen.writes : seen.reads;
        int chosen = attempts ? choose_stamp(t, a, own) : -1;
        if (chosen < 0)
            return found;
        uint64_t old = chosen ? own.stamps[1] : own.stamps[0];
        uint64_t *stamp = &(a.writes ? cell->writes : cell->reads).stamps[chosen];
        if (atomicCAS((atomic_word *)stamp, old, a.stamp) == old)
            attempts = 1;
    }
}

#endif
