/* Checks and translates addresses: a whole warp's at once where they lie together. */
#include "cpu/exec/access.h"

#include "cpu/exec/lanes.h"
#include "cpu/exec/pages.h"

/* Lanes that are further apart in global memory are looked up one by one. */
enum { CLOSE_SPAN_BYTES = WARP_LANES * EXEC_PAGE_BYTES };

/* host address = device address + bias + lane * lane_stride */
typedef struct {
    uint64_t bias, lane_stride;
} mapping;

/* Only the low 32 bits of a shared or local address count. */
static uint64_t address_mask(ptx_space space)
{
    return space_window(space) ? UINT32_MAX : UINT64_MAX;
}

static bool are_close(access_form form, uint64_t low, uint64_t high)
{
    return high - low < CLOSE_SPAN_BYTES || space_window(form.space);
}

static bool lies_within(uint64_t first, uint64_t last, const void *start, size_t size_bytes)
{
    return first - (uintptr_t)start < size_bytes && last - (uintptr_t)start < size_bytes;
}

static inline bool map_global(const grid *g, uint64_t first, uint64_t last, bool write)
{
    return pages_allow(g->launch->memory, first, last, write) ||
           (!write && lies_within(first, last, g->arguments, g->argument_bytes)) ||
           lies_within(first, last, g->sync_workspace, sizeof g->sync_workspace);
}

static inline bool map_shared(const warp *w, uint64_t first, uint64_t last, mapping *out)
{
    const grid *g = warp_grid(w);
    uint64_t window = first / WINDOW_BYTES, start = window * WINDOW_BYTES;
    if (window > g->cluster_blocks || last - start >= g->shared_bytes)
        return false;
    const block *owner = window ? &w->block->cluster->blocks[window - 1] : w->block;
    out->bias += (uintptr_t)owner->shared - start;
    return true;
}

static inline bool map_local(warp *w, uint64_t first, uint64_t last, mapping *out)
{
    uint64_t size_bytes = warp_grid(w)->stack_bytes, bottom = WINDOW_BYTES - size_bytes;
    if (first < bottom || last >= WINDOW_BYTES)
        return false;
    if (!w->stack)
        w->stack = worker_take(w->worker, size_bytes * WARP_LANES);
    out->bias += (uintptr_t)w->stack - bottom;
    out->lane_stride = size_bytes;
    return true;
}

/* False unless all bytes from `first` to `last` can be accessed through one mapping. */
ALWAYS_INLINE bool map_range(warp *w, access_form form, uint64_t first, uint64_t last, mapping *out)
{
    ptx_space space = form.space;
    *out = (mapping){0};
    if (space == SPACE_GENERIC) {
        space = space_of(first);
        out->bias = -space_window(space);
        first += out->bias;
        last += out->bias;
    }
    if (space == SPACE_SHARED || space == SPACE_CLUSTER)
        return map_shared(w, first, last, out);
    if (space == SPACE_LOCAL)
        return form.kind != ACCESS_UPDATE && map_local(w, first, last, out);
    return map_global(warp_grid(w), first, last, form.kind & ACCESS_WRITE);
}

static ptx_space actual_space(access_form form, uint64_t address)
{
    return form.space == SPACE_GENERIC ? space_of(address) : form.space;
}

/* Parameters and textures are not memory as far as the program is concerned. */
static bool is_observable(const uop *u)
{
    return u->instr && ptx_ops[ptx_opcode(u->instr)].width != WIDTH_NONE &&
           u->instr->name->spaces[0] != SPACE_PARAM;
}

static void observe(const warp *w, const uop *u, unsigned lane, uint64_t address, access_form form)
{
    const grid *g = warp_grid(w);
    exec_access event = {.place = observer_place(w, u),
                         .lane = lane,
                         .space = actual_space(form, address),
                         .address = address,
                         .size_bytes = form.size_bytes,
                         .reads = form.kind & ACCESS_READ,
                         .writes = form.kind & ACCESS_WRITE};
    if (form.space == SPACE_GENERIC)
        event.address -= space_window(event.space);
    g->observer->access(g->observation, &event);
}

__attribute__((noreturn)) static void fail(const warp *w, const uop *u, unsigned lane,
                                           uint64_t address, access_form form)
{
    ptx_space space = actual_space(form, address);
    if (space == SPACE_LOCAL && form.kind == ACCESS_UPDATE)
        warp_fault(w, u, lane, EXEC_INVALID_SPACE, "atomic access to local memory");
    bool misaligned = address & (form.align_bytes - 1);
    warp_fault(w, u, lane, misaligned ? EXEC_MISALIGNED_ADDRESS : EXEC_ILLEGAL_ADDRESS,
               "%s %s of %u bytes at %s address 0x%llx", misaligned ? "misaligned" : "illegal",
               form.kind & ACCESS_WRITE ? "write" : "read", form.size_bytes, ptx_space_name(space),
               (unsigned long long)address);
}

static inline uint64_t translate(warp *w, const uop *u, unsigned lane, uint64_t address,
                                 access_form form)
{
    if (warp_grid(w)->observer && is_observable(u))
        observe(w, u, lane, address, form);
    mapping m;
    if (address & (form.align_bytes - 1) ||
        !map_range(w, form, address, address + form.size_bytes - 1, &m))
        fail(w, u, lane, address, form);
    return address + m.bias + lane * m.lane_stride;
}

void *access_lane(warp *w, const uop *u, unsigned lane, uint64_t address, access_form form)
{
    return host_pointer(translate(w, u, lane, address & address_mask(form.space), form));
}

static void translate_each(warp *w, const uop *u, lane_mask lanes, access_form form,
                           uint64_t host[WARP_LANES])
{
    EACH_LANE (lane, lanes)
        host[lane] = translate(w, u, lane, host[lane], form);
    EACH_LANE (lane, ~lanes)
        host[lane] = host[first_lane(lanes)];
}

VECTORISED void access_lanes(warp *w, const uop *u, lane_mask lanes, const uint64_t *base,
                             int64_t offset, access_form form, uint64_t host[WARP_LANES])
{
    const uint64_t mask = address_mask(form.space), stand_in = base[first_lane(lanes)];
    uint64_t low = UINT64_MAX, high = 0, bits = 0;
    FOR_ALL_LANES (lane) {
        uint64_t own = stand_in ^ ((stand_in ^ base[lane]) & lane_fill(lanes, lane));
        uint64_t address = (own + (uint64_t)offset) & mask;
        host[lane] = address;
        low = MIN(low, address);
        high = MAX(high, address);
        bits |= address;
    }
    mapping m;
    if (!are_close(form, low, high) || bits & (form.align_bytes - 1) || warp_grid(w)->observer ||
        !map_range(w, form, low, high + form.size_bytes - 1, &m)) {
        translate_each(w, u, lanes, form, host);
        return;
    }
    const uint64_t bias = m.bias;
    const uint32_t lane_stride = (uint32_t)m.lane_stride;
    FOR_ALL_LANES (lane)
        host[lane] += bias + (uint64_t)((uint32_t)lane * lane_stride);
}

VECTORISED bool access_progression(warp *w, const uint64_t *base, int64_t offset, access_form form,
                                   progression *out)
{
    const uint64_t mask = address_mask(form.space), step = (base[1] - base[0]) & mask;
    if (step > CLOSE_SPAN_BYTES / HALF_LANES || warp_grid(w)->observer)
        return false;
    uint64_t strays = 0;
    FOR_HALF_LANES (i) {
        uint64_t rise = (uint32_t)i * (uint32_t)step;
        strays |= (base[i] - base[0] - rise) | (base[HALF_LANES + i] - base[HALF_LANES] - rise);
    }
    uint64_t first = (base[0] + (uint64_t)offset) & mask;
    uint64_t second = (base[HALF_LANES] + (uint64_t)offset) & mask;
    uint64_t low = MIN(first, second), high = MAX(first, second);
    uint64_t last = high + (HALF_LANES - 1) * step + form.size_bytes - 1;
    mapping m;
    if (strays & mask || (first | second | step) & (form.align_bytes - 1) || last < high ||
        !are_close(form, low, high) || !map_range(w, form, low, last, &m))
        return false;
    out->starts[0] = host_pointer(first + m.bias);
    out->starts[1] = host_pointer(second + m.bias + HALF_LANES * m.lane_stride);
    out->step = step + m.lane_stride;
    return true;
}
