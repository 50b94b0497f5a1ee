/* What it means that an access lies outside its root's object. */
#ifndef WARPSAN_INSTRUMENT_DEVICE_JUDGE_CUH
#define WARPSAN_INSTRUMENT_DEVICE_JUDGE_CUH

#include "instrument/device/objects.cuh"

enum : int64_t { NULL_PAGE_BYTES = 1 << 16, HIGHEST_ADDRESS = 1LL << 57, SMALLEST_PAGE_BITS = 12 };

ABI_FUNCTION bool fits(bounds object, int64_t address, uint32_t size_bytes)
{
    return object.lo <= address && address <= object.hi - size_bytes && object.lo < object.hi;
}

ABI_FUNCTION bool is_dead(bounds object)
{
    return object.lo > object.hi;
}

/* The driver's own memory for the grid barrier of cooperative groups: a size, and a counter. */
ABI_FUNCTION bool is_in_barrier_workspace(int64_t address)
{
    uint32_t high, low;
    asm("mov.u32 %0, %%envreg1; mov.u32 %1, %%envreg2;" : "=r"(high), "=r"(low));
    uint64_t workspace = (uint64_t)high << 32 | low;
    return workspace && address - workspace < 2 * sizeof(uint32_t);
}

ABI_FUNCTION fault_kind judge_unknown_memory(int64_t address, uint32_t root_info)
{
    if (is_in_barrier_workspace(address))
        return {};
    if (is_on_chip(address))
        return FAULT_UNCHECKED;
    if (address < NULL_PAGE_BYTES || address >= HIGHEST_ADDRESS)
        return FAULT_NO_OBJECT;
    if (is_in_arena(address) || (root_info & BOUNDS_WILD))
        return fresh(__warpsan_link.state->mail->ranges_are_stale) && !(root_info & BOUNDS_WILD)
                   ? FAULT_UNCHECKED
                   : FAULT_NO_OBJECT;
    return FAULT_UNKNOWN_MEMORY;
}

ABI_FUNCTION int64_t base_of(bounds object)
{
    return min(object.lo, object.hi);
}

/* A pool's block, whose whole pool is what a look-up finds. */
ABI_FUNCTION bool is_region(bounds root)
{
    return !(root.info & BOUNDS_NAMED) && root.info >> BOUNDS_REGION_SHIFT;
}

/* Of a root that is the base of a buffer. */
ABI_FUNCTION bool has_neighbour_at(bounds root, int64_t address)
{
    return !(root.info & (BOUNDS_NAMED | BOUNDS_ALONE)) && !is_region(root) &&
           lane_of(__warpsan_link.arena, base_of(root)) == lane_of(__warpsan_link.arena, address);
}

/* Whether the root may be a pointer of the object at `address`, which the program has shifted. */
ABI_FUNCTION bool may_be_shifted(bounds root, int64_t address)
{
    if (root.info & BOUNDS_NAMED)
        return false;
    if (!(root.info & BOUNDS_FIRM))
        return true;
    if (bounds_home(root.info) != HOME_HOST_RECORDS)
        return may_be_stray(root.lo);
    return has_neighbour_at(root, address);
}

/* The root points into no object, so the access is held to the one where it lands. */
ABI_FUNCTION fault_kind judge_by_address(int64_t address, uint32_t size_bytes, bounds &root,
                                         bounds there)
{
    if (!there.lo && is_in_cluster(address))
        there = shared_window(address);
    if (!there.lo)
        return judge_unknown_memory(address, root.info);
    root = there;
    if (fits(there, address, size_bytes))
        return {};
    return is_dead(there) ? FAULT_DEAD_OBJECT : FAULT_OUT_OF_BOUNDS;
}

/* A shifted pointer may lie in a dead object, and be used only elsewhere. So may the end of a live
 * one. */
ABI_FUNCTION bool avoids_dead_root(int64_t address, uint32_t size_bytes, bounds root, bounds there)
{
    bool is_elsewhere = is_region(root) ? address + size_bytes <= root.hi || address >= root.lo
                                        : !holds(there.lo, there.hi, root.hi);
    bool is_end = there.hi == root.hi && bounds_home(root.info) == HOME_HOST_RECORDS;
    return is_end || (is_elsewhere && may_be_shifted(root, address));
}

/* Sets `root` to the object that a report should name. `there` is the one at the address. */
ABI_FUNCTION fault_kind judge(int64_t address, uint32_t size_bytes, bounds &root, bounds there)
{
    if (!root.lo)
        return judge_by_address(address, size_bytes, root, there);
    if (!fits(there, address, size_bytes) || (root.info & BOUNDS_NAMED))
        return is_dead(root) ? FAULT_DEAD_OBJECT : FAULT_OUT_OF_BOUNDS;
    if ((root.info & BOUNDS_ADJOINS) && address + size_bytes <= base_of(root) &&
        holds(there.lo, there.hi, base_of(root)))
        return is_dead(root) ? fault_kind{} : FAULT_DOUBTFUL;
    if (is_dead(root))
        return avoids_dead_root(address, size_bytes, root, there) ? fault_kind{}
                                                                  : FAULT_DEAD_OBJECT;
    /* The base of one object can be the end of the one before. In the arena, only the parts of a
     * pool adjoin, and a pointer there is seldom meant as an end. */
    if ((root.info & BOUNDS_FIRM) && there.hi == root.lo)
        return is_in_arena(address) ? FAULT_DOUBTFUL : fault_kind{};
    return may_be_shifted(root, address) ? FAULT_DOUBTFUL : FAULT_OUT_OF_BOUNDS;
}

/* Whether the root came from the launch's table of regions, and the access stays in its pool. */
ABI_FUNCTION bool stays_in_pool(int64_t address, uint32_t size_bytes, bounds root, bounds there,
                                call_origin origin)
{
    return origin >= ORIGIN_FIRST_TABLE && !(root.info & BOUNDS_NAMED) && !is_region(root) &&
           bounds_home(root.info) == HOME_HOST_RECORDS && fits(there, address, size_bytes) &&
           holds(there.lo, there.hi, base_of(root));
}

/* Of such an access. The root may be the end of the block below, or a shifted pointer of another.
 */
ABI_FUNCTION fault_kind judge_in_pool(int64_t address, uint32_t size_bytes, bounds root,
                                      call_origin origin)
{
    fault_kind fault = is_dead(root) ? FAULT_DEAD_OBJECT : FAULT_OUT_OF_BOUNDS;
    if (holds(root.lo, root.hi, address))
        return fault;
    bounds other = find_region(address, origin);
    bool may_be_meant = !(root.info & BOUNDS_FIRM) || other.hi == base_of(root);
    if (!may_be_meant || !fits(other, address, size_bytes))
        return fault;
    return is_dead(root) ? fault_kind{} : FAULT_DOUBTFUL;
}

ABI_FUNCTION bool share_a_page(int64_t a, int64_t b)
{
    return (a ^ b) >> SMALLEST_PAGE_BITS == 0;
}

/* Whether the device would let a faulty access through, rather than end the context. */
ABI_FUNCTION bool is_mapped(int64_t address, bounds root, bounds there)
{
    if (is_in_arena(address)) {
        uint64_t granule = (address - __warpsan_link.arena) >> GRANULE_BITS;
        return __warpsan_link.state->mapped_granules[granule / 8] >> granule % 8 & 1;
    }
    if (__isShared((const void *)address) || is_in_cluster(address))
        return fits(shared_window(address), address, 1);
    bool is_beside_root = root.lo && (!is_dead(root) || __isLocal((const void *)address)) &&
                          (share_a_page(address, root.lo) || share_a_page(address, root.hi - 1));
    bool is_host_memory = (root.info & BOUNDS_WILD) && __warpsan_link.reaches_host_memory;
    return address < HIGHEST_ADDRESS && (is_beside_root || is_host_memory || there.lo < there.hi);
}

#endif
