/* A large buffer has a mapping of its own. Small ones are cut from shared pages, with no driver
 * call, by a cursor that only moves forward through a view: one mapping of a page. The holes that
 * frees leave in a page are used again through a new view, and so at new addresses. Each lane has a
 * view of its own, and for the smallest buffers these are views of one page. */
#include "runtime/memory/carve.h"

#include "base/map.h"
#include "runtime/memory/aliases.h"
#include "runtime/objects/address_space.h"
#include "runtime/objects/pointers.h"
#include "runtime/objects/range_table.h"

/* The driver's own blocks are 512 bytes apart, and textures need that alignment. */
enum {
    UNIT_BYTES = 512,
    PAGE_UNITS = GRANULE_BYTES / UNIT_BYTES,
    LEAST_GAP_BYTES = 16,
    MAX_SMALL_UNITS = PAGE_UNITS / 2,
    SMALL_LEVELS = 4,
    SHARED_LEVELS =
        2, /* a page holds so many of their buffers that a view for each lane is cheap */
    MAX_VIEWS = 4 * LANES_PER_LEVEL,
};

typedef struct page {
    physical memory;
    uint64_t is_used[PAGE_UNITS / 64];
    unsigned used_units, view_count;
    uint64_t view_addresses[MAX_VIEWS];
    bool is_waiting; /* in its supply's list of sparse pages */
} page;

typedef struct {
    CUdevice device;
    unsigned level;
    struct view *current[LANES_PER_LEVEL];
    VEC(page *) sparse; /* see page_is_sparse */
} supply;

typedef struct view {
    supply *supply;
    page *page;
    uint64_t address;
    unsigned lane, cursor, block_count;
} view;

static VEC(supply *) supplies;

static supply *supply_for(CUdevice device, unsigned level)
{
    VEC_EACH (s, supplies)
        if ((*s)->device == device && (*s)->level == level)
            return *s;
    supply *s = heap_alloc(sizeof *s);
    *s = (supply){.device = device, .level = level};
    VEC_PUSH(NULL, supplies, s);
    return s;
}

static bool is_used(const page *p, unsigned unit)
{
    return p->is_used[unit / 64] >> unit % 64 & 1;
}

static void toggle_units(page *p, unsigned first, unsigned count)
{
    for (unsigned unit = first, run; unit < first + count; unit += run) {
        run = MIN(64 - unit % 64, first + count - unit);
        p->is_used[unit / 64] ^= (run == 64 ? ~0ULL : (1ULL << run) - 1) << unit % 64;
    }
}

/* The first of `count` free units from `from` on; or PAGE_UNITS. */
static unsigned find_hole(const page *p, unsigned from, unsigned count)
{
    for (unsigned unit = from; from + count <= PAGE_UNITS; unit++) {
        if (unit >= from + count)
            return from;
        if (!p->is_used[unit / 64])
            unit |= 63;
        else if (is_used(p, unit))
            from = unit + 1;
    }
    return PAGE_UNITS;
}

static bool units_are_free(const page *p, unsigned first, unsigned count)
{
    return find_hole(p, first, count) == first;
}

static bool page_is_sparse(const page *p)
{
    return 2 * p->used_units <= PAGE_UNITS;
}

static bool view_holds(const view *v, const object *o)
{
    return v->block_count && v->address <= o->start && o->end <= v->address + GRANULE_BYTES;
}

static void stop_waiting(supply *s, page *p)
{
    for (size_t i = s->sparse.count; p->is_waiting && i--;) {
        if (s->sparse.at[i] == p) {
            s->sparse.at[i] = VEC_POP(s->sparse);
            p->is_waiting = false;
        }
    }
}

static void release_page_if_unused(supply *s, page *p)
{
    if (p->view_count)
        return;
    assert(!p->used_units);
    stop_waiting(s, p);
    physical_give_back(p->memory);
    free(p);
}

static physical unmap(uint64_t start)
{
    aliases_end_within(start, start + 1);
    return address_space_unmap(start);
}

static void close_view_if_unused(view *v)
{
    if (v->block_count || v == v->supply->current[v->lane])
        return;
    unmap(v->address);
    uint64_t *addresses = v->page->view_addresses;
    for (unsigned i = 0, last = --v->page->view_count; i < last; i++)
        addresses[i] = addresses[i] == v->address ? addresses[last] : addresses[i];
    release_page_if_unused(v->supply, v->page);
    free(v);
}

static bool is_worth_a_view(const page *p, unsigned units)
{
    return page_is_sparse(p) && p->view_count < MAX_VIEWS && find_hole(p, 0, units) < PAGE_UNITS;
}

static CUresult choose_page(supply *s, unsigned units, page **out)
{
    for (unsigned lane = 0; s->level < SHARED_LEVELS && lane < LANES_PER_LEVEL; lane++)
        if (s->current[lane] && is_worth_a_view(*out = s->current[lane]->page, units))
            return CUDA_SUCCESS;
    while (s->sparse.count) {
        page *p = *out = VEC_POP(s->sparse);
        p->is_waiting = false;
        if (is_worth_a_view(p, units))
            return CUDA_SUCCESS;
    }
    physical memory;
    CUresult result = physical_take(s->device, GRANULE_BYTES, &memory);
    if (result == CUDA_SUCCESS)
        (*out = heap_alloc(sizeof **out))->memory = memory;
    return result;
}

static CUresult open_view(supply *s, unsigned lane, unsigned units)
{
    view fresh = {.supply = s, .lane = lane}, *old = s->current[lane];
    CUresult result = choose_page(s, units, &fresh.page);
    if (result != CUDA_SUCCESS)
        return result;
    result = address_space_map(s->level, lane, fresh.page->memory, &fresh.address);
    if (result != CUDA_SUCCESS) {
        release_page_if_unused(s, fresh.page);
        return result;
    }
    fresh.page->view_addresses[fresh.page->view_count++] = fresh.address;
    s->current[lane] = memcpy(heap_alloc(sizeof fresh), &fresh, sizeof fresh);
    if (old)
        close_view_if_unused(old);
    return CUDA_SUCCESS;
}

static CUresult carve_small(supply *s, unsigned lane, unsigned units, object *model)
{
    view *v = s->current[lane];
    unsigned first = v ? find_hole(v->page, v->cursor, units) : PAGE_UNITS;
    if (first == PAGE_UNITS) {
        CUresult result = open_view(s, lane, units);
        if (result != CUDA_SUCCESS)
            return result;
        v = s->current[lane];
        first = find_hole(v->page, 0, units);
    }
    assert(units_are_free(v->page, first, units));
    toggle_units(v->page, first, units);
    v->page->used_units += units;
    v->cursor = first + units;
    v->block_count++;
    model->base = model->start = v->address + (uint64_t)first * UNIT_BYTES;
    model->end = model->start + (uint64_t)units * UNIT_BYTES;
    model->storage = v;
    return CUDA_SUCCESS;
}

static CUresult map_large(CUdevice device, unsigned level, unsigned lane, object *model)
{
    uint64_t mapped_bytes = ALIGN_UP(model->size_bytes + settings()->padding_bytes, GRANULE_BYTES);
    physical memory;
    CUresult result = physical_take(device, mapped_bytes, &memory);
    if (result != CUDA_SUCCESS)
        return result;
    result = address_space_map(level, lane, memory, &model->base);
    if (result != CUDA_SUCCESS)
        physical_give_back(memory);
    model->start = model->base - GRANULE_BYTES / 2;
    model->end = model->base + mapped_bytes + GRANULE_BYTES / 2;
    return result;
}

CUresult carve_block(CUdevice device, object *model)
{
    if (model->size_bytes >> ARENA_CLASS_BITS)
        return CUDA_ERROR_OUT_OF_MEMORY;
    unsigned level = range_level_of_size(model->size_bytes);
    unsigned lane = range_tables_emptiest_lane(level);
    uint64_t gap_bytes = MAX(LEAST_GAP_BYTES, settings()->padding_bytes);
    uint64_t units = (model->size_bytes + gap_bytes + UNIT_BYTES - 1) / UNIT_BYTES;
    units += uneven_number(4) == 0;
    if (level < SMALL_LEVELS && units <= MAX_SMALL_UNITS)
        return carve_small(supply_for(device, level), lane, units, model);
    return map_large(device, level, lane, model);
}

uint64_t carve_mapped_end(const object *o)
{
    return o->storage ? o->end : o->end - GRANULE_BYTES / 2;
}

object *carve_neighbour_at(uint64_t base, uint64_t address)
{
    const object *o = objects_find(base);
    const view *v = o && o->source == FROM_ARENA ? o->storage : NULL;
    if (!v || address - v->address >= GRANULE_BYTES)
        return objects_find(address);
    for (unsigned i = 0; i < v->page->view_count; i++) {
        object *other = objects_find(v->page->view_addresses[i] + (address - v->address));
        if (other && other->state == STATE_LIVE)
            return other;
    }
    return NULL;
}

void carve_release(object *o)
{
    view *v = o->storage;
    o->storage = NULL;
    if (!v) {
        physical_give_back(unmap(o->base));
        return;
    }
    assert(view_holds(v, o));
    page *p = v->page;
    unsigned units = (o->end - o->start) / UNIT_BYTES;
    toggle_units(p, (o->start - v->address) / UNIT_BYTES, units);
    p->used_units -= units;
    if (page_is_sparse(p) && !p->is_waiting) {
        p->is_waiting = true;
        VEC_PUSH(NULL, v->supply->sparse, p);
    }
    v->block_count--;
    close_view_if_unused(v);
}

void carve_trim(CUdevice device)
{
    VEC_EACH (s, supplies) {
        for (unsigned lane = 0; (*s)->device == device && lane < LANES_PER_LEVEL; lane++) {
            view *v = (*s)->current[lane];
            if (v && !v->block_count) {
                (*s)->current[lane] = NULL;
                close_view_if_unused(v);
            }
        }
    }
    physical_trim();
}

/* The record as it would be rebuilt from the blocks alone. */
static void *rebuilt(intmap *all, arena *mem, const void *record, size_t size_bytes)
{
    if (!intmap_get(all, (uintptr_t)record))
        intmap_put(all, (uintptr_t)record, arena_alloc(mem, size_bytes));
    return intmap_get(all, (uintptr_t)record);
}

static view *rebuilt_view(intmap *views, intmap *pages, arena *mem, const view *v)
{
    view *copy = rebuilt(views, mem, v, sizeof *v);
    if (!copy->page)
        (copy->page = rebuilt(pages, mem, v->page, sizeof *v->page))->view_count++;
    return copy;
}

static const char *flaw_of_view(const view *v, const view *copy)
{
    const page *p = v->page, *q = copy->page;
    if (v->block_count != copy->block_count || p->view_count != q->view_count)
        return "a page miscounts its views or their blocks";
    if (p->used_units != q->used_units || memcmp(p->is_used, q->is_used, sizeof p->is_used) != 0)
        return "a page's used units are not those of its blocks";
    return NULL;
}

const char *carve_find_flaw(object_list blocks, size_t *mapping_count)
{
    arena *mem = arena_create();
    intmap views = {0}, pages = {0};
    const char *flaw = NULL;
    VEC_EACH (s, supplies)
        for (unsigned lane = 0; lane < LANES_PER_LEVEL; lane++)
            if ((*s)->current[lane])
                rebuilt_view(&views, &pages, mem, (*s)->current[lane]);
    VEC_EACH (o, blocks) {
        const view *v = (*o)->storage;
        view *copy = rebuilt_view(&views, &pages, mem, v);
        unsigned first = ((*o)->start - v->address) / UNIT_BYTES;
        unsigned units = ((*o)->end - (*o)->start) / UNIT_BYTES;
        if (!units_are_free(copy->page, first, units)) {
            flaw = "two buffers share memory";
            break;
        }
        toggle_units(copy->page, first, units);
        copy->page->used_units += units;
        copy->block_count++;
    }
    for (size_t i = 0; !flaw && i < views.capacity; i++)
        if (views.slots[i].value)
            flaw = flaw_of_view(host_pointer(views.slots[i].key), views.slots[i].value);
    *mapping_count += views.count;
    intmap_free(&views);
    intmap_free(&pages);
    arena_destroy(mem);
    return flaw;
}
