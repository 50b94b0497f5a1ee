/* GPUArmor's runtime: a plain allocator that packs buffers and reuses addresses, a random tag for
 * each buffer, and its entry in a list, a balanced tree or a direct table. */
#include "scheme/gpuarmor.h"

#include "scheme/backing.h"
#include "scheme/pool.h"
#include "scheme/scheme.h"

#define POOL (GPUARMOR_FIRST_ADDRESS)
#define POOL_BYTES (UINT64_C(1) << GPUARMOR_TAG_SHIFT)

typedef VEC(uint32_t) node_numbers;

typedef struct {
    gpuarmor_structure structure;
    backing memory;
    first_fit_pool pool;
    unsigned short random[3];

    /* Running kernels hold the addresses of entries, so a node never moves. The first is unused. */
    VEC(gpuarmor_node) nodes;
    node_numbers by_address, by_age, spare;
    growing_range node_memory, cell_memory;
    bool is_published;
} gpuarmor_state;

static void *create(const scheme_config *config, const scheme_device *device)
{
    gpuarmor_state *s = heap_alloc(sizeof *s);
    *s = (gpuarmor_state){config->variant,
                          {device},
                          .random = {0x47, 0x50, 0x55},
                          .node_memory.start = GPUARMOR_METADATA,
                          .cell_memory.start = GPUARMOR_CELLS};
    VEC_PUSH(NULL, s->nodes, (gpuarmor_node){0});
    return s;
}

static gpuarmor_entry *entry_at(const gpuarmor_state *s, size_t rank)
{
    return rank < s->by_address.count ? &s->nodes.at[s->by_address.at[rank]].entry : NULL;
}

/* The first entry that ends above the address. */
static size_t rank_of(const gpuarmor_state *s, uint64_t address)
{
    size_t low = 0, high = s->by_address.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const gpuarmor_entry *e = entry_at(s, middle);
        if (gpuarmor_address(e->tagged_base) + e->size_bytes <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void remove_at(node_numbers *list, size_t index)
{
    memmove(&list->at[index], &list->at[index + 1], (--list->count - index) * sizeof *list->at);
}

/* A freed buffer keeps its entry until its addresses are used again. */
static void reclaim_entries(gpuarmor_state *s, size_t rank, uint64_t end)
{
    while (entry_at(s, rank) && gpuarmor_address(entry_at(s, rank)->tagged_base) < end) {
        uint32_t number = s->by_address.at[rank];
        size_t age = 0;
        while (s->by_age.at[age] != number)
            age++;
        *entry_at(s, rank) = (gpuarmor_entry){0};
        remove_at(&s->by_age, age);
        remove_at(&s->by_address, rank);
        VEC_PUSH(NULL, s->spare, number);
    }
}

/* Neighbours get different tags, so that a linear overrun is always found. */
static unsigned choose_tag(gpuarmor_state *s, size_t rank)
{
    const gpuarmor_entry *below = entry_at(s, rank - 1), *above = entry_at(s, rank);
    for (;;) {
        unsigned tag = 1 + (unsigned)nrand48(s->random) % GPUARMOR_LIVE_TAGS;
        if ((!below || gpuarmor_tag(below->tagged_base) != tag) &&
            (!above || gpuarmor_tag(above->tagged_base) != tag))
            return tag;
    }
}

static void add_entry(gpuarmor_state *s, size_t rank, gpuarmor_entry entry)
{
    uint32_t number = s->spare.count ? VEC_POP(s->spare) : s->nodes.count;
    if (number == s->nodes.count)
        VEC_PUSH(NULL, s->nodes, (gpuarmor_node){0});
    s->nodes.at[number].entry = entry;
    VEC_PUSH(NULL, s->by_age, number);
    VEC_PUSH(NULL, s->by_address, number);
    uint32_t *place = &s->by_address.at[rank];
    memmove(place + 1, place, (s->by_address.count - 1 - rank) * sizeof *place);
    *place = number;
    if (s->structure == GPUARMOR_TABLE)
        s->memory.device->fill(GPUARMOR_CELLS + gpuarmor_address(entry.tagged_base) /
                                                    GPUARMOR_CELL_BYTES * sizeof number,
                               number, sizeof number,
                               ALIGN_UP(entry.size_bytes, GPUARMOR_CELL_BYTES) /
                                   GPUARMOR_CELL_BYTES);
}

static bool make_room_for_cells(gpuarmor_state *s, uint64_t end)
{
    return s->structure != GPUARMOR_TABLE ||
           backing_grow(&s->memory, &s->cell_memory,
                        (end / GPUARMOR_CELL_BYTES + 1) * sizeof(uint32_t));
}

static void free_block(gpuarmor_state *s, uint64_t address)
{
    pool_block taken = pool_give_back(&s->pool, address);
    backing_drop(&s->memory, POOL + address, POOL + address + taken.size_bytes);
}

static bool place(void *state, scheme_buffer *buffer)
{
    gpuarmor_state *s = state;
    pool_block taken = {0, buffer->size_bytes};
    if (!pool_take(&s->pool, &taken, POOL_BYTES))
        return false;
    uint64_t address = taken.offset_bytes, end = address + taken.size_bytes;
    if (!backing_hold(&s->memory, POOL + address, POOL + end)) {
        pool_give_back(&s->pool, address);
        return false;
    }
    size_t rank = rank_of(s, address);
    reclaim_entries(s, rank, end);
    s->is_published = false;
    buffer->start = buffer->base = gpuarmor_tagged(address, choose_tag(s, rank));
    buffer->end = buffer->base + ALIGN_UP(taken.size_bytes, SCHEME_BUFFER_ALIGNMENT);
    if (!make_room_for_cells(s, end) ||
        !backing_alias(&s->memory, POOL + address, POOL + end, buffer->base - POOL - address)) {
        free_block(s, address);
        return false;
    }
    add_entry(s, rank, (gpuarmor_entry){buffer->base, buffer->size_bytes});
    return true;
}

static void release(void *state, scheme_buffer buffer)
{
    gpuarmor_state *s = state;
    uint64_t address = gpuarmor_address(buffer.base);
    entry_at(s, rank_of(s, address))->tagged_base = gpuarmor_tagged(address, GPUARMOR_FREED_TAG);
    s->is_published = false;
    free_block(s, address);
}

static uint64_t link_tree(gpuarmor_state *s, size_t low, size_t high)
{
    if (low == high)
        return 0;
    size_t middle = (low + high) / 2;
    gpuarmor_node *node = &s->nodes.at[s->by_address.at[middle]];
    node->links[0] = link_tree(s, low, middle);
    node->links[1] = link_tree(s, middle + 1, high);
    return gpuarmor_node_address(s->by_address.at[middle]);
}

static uint64_t link_list(gpuarmor_state *s)
{
    uint32_t next = 0;
    for (size_t age = s->by_age.count; age--; next = s->by_age.at[age]) {
        gpuarmor_node *node = &s->nodes.at[s->by_age.at[age]];
        node->links[0] = gpuarmor_node_address(age ? s->by_age.at[age - 1] : 0);
        node->links[1] = gpuarmor_node_address(next);
    }
    return gpuarmor_node_address(next);
}

static bool publish(void *state)
{
    gpuarmor_state *s = state;
    size_t size_bytes = s->nodes.count * sizeof(gpuarmor_node);
    if (s->is_published || !backing_grow(&s->memory, &s->node_memory, size_bytes))
        return s->is_published;
    gpuarmor_header header = {s->structure == GPUARMOR_LIST ? link_list(s)
                                                            : link_tree(s, 0, s->by_address.count),
                              s->cell_memory.held_bytes / sizeof(uint32_t)};
    _Static_assert(sizeof header == sizeof(gpuarmor_node),
                   "the header takes the first node's place");
    memcpy(s->nodes.at, &header, sizeof header);
    s->memory.device->write(GPUARMOR_METADATA, s->nodes.at, size_bytes);
    return s->is_published = true;
}

SCHEME_RUNTIME(gpuarmor_ptx);

const scheme gpuarmor_scheme = {
    {GPUARMOR_FIRST_ADDRESS, 2 * GPUARMOR_FIRST_ADDRESS, create, place, release, publish},
    {gpuarmor_ptx, .checks_variables = true, .checks_dynamic_shared = true, .checks_padding = true},
};
