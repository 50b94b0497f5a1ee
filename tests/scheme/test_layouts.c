/* Each scheme's allocator, on a model of a device that refuses what a driver would. */
#include "scheme/cusafe.h"
#include "scheme/gasan.h"
#include "scheme/gpuarmor.h"
#include "scheme/lmi.h"
#include "scheme/scheme.h"

#include <setjmp.h>
#include <sys/mman.h>

#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)
#define MIB(n) ((uint64_t)(n) << 20)

typedef struct {
    uint64_t address, size_bytes;
    uint8_t *bytes;
    bool is_alias;
} mapping;

static VEC(mapping) mappings;
static uint64_t mapped_bytes, limit_bytes;
static const scheme_layout *layout;
static VEC(void *) layout_states; /* they last as long as the process */

static mapping *mapping_at(uint64_t address)
{
    VEC_EACH (m, mappings)
        if (address - m->address < m->size_bytes)
            return m;
    return NULL;
}

static uint8_t *byte_at(uint64_t address)
{
    const mapping *m = mapping_at(address);
    assert_non_null(m);
    return m->bytes + (address - m->address);
}

static bool add_mapping(mapping added)
{
    assert_int_equal((added.address | added.size_bytes) % SCHEME_GRANULE_BYTES, 0);
    assert_true(added.address >= layout->first_address);
    assert_true(added.address + added.size_bytes <= layout->end_address);
    VEC_EACH (m, mappings)
        assert_true(m->address >= added.address + added.size_bytes ||
                    added.address >= m->address + m->size_bytes);
    VEC_PUSH(NULL, mappings, added);
    return true;
}

/* New memory holds rubbish, at least where metadata starts. */
static bool map(uint64_t address, uint64_t size_bytes)
{
    if (mapped_bytes + size_bytes > limit_bytes)
        return false;
    mapped_bytes += size_bytes;
    uint8_t *bytes =
        mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return add_mapping((mapping){address, size_bytes, memset(bytes, 0xab, 4096)});
}

static bool alias(uint64_t address, uint64_t of)
{
    const mapping *m = mapping_at(of);
    return add_mapping((mapping){address, m->size_bytes, m->bytes, true});
}

static void unmap(uint64_t address)
{
    mapping *m = mapping_at(address);
    assert_true(m && m->address == address);
    if (!m->is_alias) {
        VEC_EACH (other, mappings)
            assert_true(other == m || other->bytes != m->bytes);
        munmap(m->bytes, m->size_bytes);
        mapped_bytes -= m->size_bytes;
    }
    *m = VEC_POP(mappings);
}

static void write_bytes(uint64_t address, const void *from, size_t size_bytes)
{
    memcpy(byte_at(address), from, size_bytes);
}

static void fill(uint64_t address, uint32_t value, unsigned value_bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        write_bytes(address + i * value_bytes, &value, value_bytes);
}

static void clear(uint64_t address, size_t size_bytes)
{
    for (size_t at = 0; at < size_bytes; at += SCHEME_GRANULE_BYTES)
        memset(byte_at(address + at), 0, 4096);
}

static void start(const char *name, const char *options)
{
    static const scheme_device device = {map, alias, unmap, clear, write_bytes, fill};
    scheme_config config;
    assert_int_equal(scheme_configure(name, options, &config, &(diag){0}), ST_OK);
    mappings.count = mapped_bytes = 0;
    limit_bytes = MIB(1024);
    layout = &scheme_of(&config)->layout;
    VEC_PUSH(NULL, layout_states, layout->create(&config, &device));
}

static void publish(void)
{
    assert_true(!layout->publish || layout->publish(VEC_LAST(layout_states)));
}

static scheme_buffer allocate(uint64_t size_bytes)
{
    scheme_buffer buffer = {.size_bytes = size_bytes};
    assert_true(layout->place(VEC_LAST(layout_states), &buffer));
    assert_int_equal(buffer.base % SCHEME_BUFFER_ALIGNMENT, 0);
    publish();
    return buffer;
}

static void release(scheme_buffer buffer)
{
    layout->release(VEC_LAST(layout_states), buffer);
    publish();
}

static uint64_t word_at(uint64_t address)
{
    uint64_t word;
    memcpy(&word, byte_at(address), sizeof word);
    return word;
}

TEST(cusafe_keeps_the_size_in_band_until_the_free)
{
    static const uint64_t sizes[] = {1, 255, 256, 4000, MIB(1), MIB(5)};
    start("cusafe", "");
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        scheme_buffer b = allocate(sizes[i]);
        unsigned size_class = b.base >> 41;
        uint64_t slot = cusafe_slot_of(b.base + sizes[i], size_class);
        assert_int_equal(slot, b.base - CUSAFE_HEADER_BYTES);
        assert_true(UINT64_C(4) << size_class <= CUSAFE_HEADER_BYTES + sizes[i]);
        assert_int_equal(word_at(slot), sizes[i]);
        release(b);
        assert_int_equal(word_at(slot), 0);
    }
}

TEST(cusafe_maps_no_padding)
{
    start("cusafe", "");
    release(allocate(MIB(4)));
    uint64_t before = mapped_bytes;
    allocate(MIB(65));
    assert_int_equal(mapped_bytes - before, MIB(66));
}

TEST(cusafe_addresses_are_random_and_not_reused)
{
    enum { COUNT = 600 };
    start("cusafe", "");
    uint64_t bases[COUNT], ones = 0, zeros = 0;
    for (int i = 0; i < COUNT; i++) {
        scheme_buffer b = allocate(100000);
        ones |= bases[i] = b.base;
        zeros |= ~b.base;
        for (int j = 0; j < i; j++)
            assert_int_not_equal(bases[j], b.base);
        release(b);
    }
    /* Bits 40 to A vary, and no others. */
    assert_int_equal(ones & zeros, (UINT64_C(1) << 41) - (1 << 17));
    assert_true(mapped_bytes <= MIB(4));
}

TEST(lmi_maps_whole_aligned_slots)
{
    start("lmi", "");
    for (uint64_t size_bytes = 1; size_bytes < MIB(40); size_bytes = 3 * size_bytes + 1) {
        scheme_buffer b = allocate(size_bytes);
        assert_int_equal(lmi_extent(b.base), lmi_extent_of_size(size_bytes));
        assert_int_equal(b.base % lmi_slot_bytes(size_bytes), 0);
        assert_non_null(mapping_at(b.base + lmi_slot_bytes(size_bytes) - 1));
    }
}

static bool is_member(uint64_t slot)
{
    for (unsigned probe = 0; probe < LMI_MEMBER_PROBES; probe++)
        if (word_at(LMI_BUFFER_MEMBERS + sizeof slot * lmi_member_index(slot, probe)) == slot)
            return true;
    return false;
}

TEST(lmi_tracks_liveness_as_algorithm_1)
{
    start("lmi", "page-invalidation");
    scheme_buffer small = allocate(1000), large = allocate(MIB(1) + 1);
    assert_true(is_member(small.base));
    assert_false(is_member(large.base));
    release(small);
    release(large);
    assert_false(is_member(small.base));
    assert_null(mapping_at(large.base));
}

static gpuarmor_node node_at(uint64_t address)
{
    return *(gpuarmor_node *)byte_at(address);
}

/* How many nodes a search reads, or 0 if it fails. */
static unsigned search(gpuarmor_structure structure, uint64_t pointer, gpuarmor_entry *found)
{
    uint64_t cell = GPUARMOR_CELLS + gpuarmor_address(pointer) / GPUARMOR_CELL_BYTES * 4;
    uint64_t at = structure == GPUARMOR_TABLE ? gpuarmor_node_address((uint32_t)word_at(cell))
                                              : word_at(GPUARMOR_METADATA);
    for (unsigned reads = 1; at; reads++) {
        *found = node_at(at).entry;
        if (gpuarmor_covers(*found, pointer))
            return reads;
        at = node_at(at).links[structure == GPUARMOR_LIST ||
                               gpuarmor_address(pointer) > gpuarmor_address(found->tagged_base)];
    }
    return 0;
}

TEST(gpuarmor_structures_have_their_costs)
{
    enum { COUNT = 255 };
    static const struct {
        const char *option;
        gpuarmor_structure structure;
        unsigned most_reads;
    } kinds[] = {{"structure=list", GPUARMOR_LIST, COUNT},
                 {"structure=tree", GPUARMOR_TREE, 8},
                 {"structure=table", GPUARMOR_TABLE, 1}};
    for (size_t k = 0; k < COUNT_OF(kinds); k++) {
        start("gpuarmor", kinds[k].option);
        scheme_buffer buffers[COUNT];
        unsigned most_reads = 0;
        for (int i = 0; i < COUNT; i++)
            buffers[i] = allocate(1 + 7 * i);
        for (int i = 0; i < COUNT; i++) {
            gpuarmor_entry found = {0};
            unsigned reads = search(kinds[k].structure, buffers[i].base + 7 * i, &found);
            most_reads = MAX(most_reads, reads);
            assert_int_equal(found.tagged_base, buffers[i].base);
            assert_int_equal(found.size_bytes, buffers[i].size_bytes);
            assert_in_range(gpuarmor_tag(buffers[i].base), 1, 126);
            assert_true(!i || gpuarmor_tag(buffers[i].base) != gpuarmor_tag(buffers[i - 1].base));
        }
        assert_int_equal(most_reads, kinds[k].most_reads);
    }
}

TEST(gpuarmor_retags_what_is_freed_and_reuses_it)
{
    start("gpuarmor", "");
    gpuarmor_entry found = {0};
    scheme_buffer first = allocate(256), second = allocate(1000);
    assert_int_equal(gpuarmor_address(second.base), gpuarmor_address(first.base) + 256);
    release(second);
    assert_true(search(GPUARMOR_TREE, second.base, &found));
    assert_int_equal(gpuarmor_tag(found.tagged_base), 0x7f);
    assert_int_equal(gpuarmor_address(allocate(500).base), gpuarmor_address(second.base));
}

static bool is_accessible(unsigned scale, uint64_t address)
{
    uint8_t shadow = *byte_at(GASAN_SHADOW + (address >> scale & word_at(GASAN_METADATA)));
    return gasan_allows(scale, shadow, address, 1);
}

TEST(gasan_merges_the_red_zones_of_neighbours)
{
    start("gasan-128", "");
    scheme_buffer a = allocate(256), b = allocate(8192), c = allocate(256), d = allocate(256);
    assert_int_equal(a.base - GASAN_POOL, 256);
    assert_int_equal(b.base - (a.base + 256), 4096);
    assert_int_equal(c.base - (b.base + 8192), 4096);
    assert_int_equal(d.base - (c.base + 256), 256);
    release(b);
    assert_int_equal(allocate(256).base, a.base + 512);
}

TEST(gasan_pool_and_shadow_grow_in_place)
{
    static const char *const variants[][2] = {
        {"gasan-128", ""}, {"gasan-256", ""}, {"gasan-128", "shadow=8"}};
    static const unsigned scales[] = {GASAN_128, GASAN_256, GASAN_8};
    for (size_t v = 0; v < COUNT_OF(variants); v++) {
        start(variants[v][0], variants[v][1]);
        scheme_buffer first = allocate(1002), second = allocate(MIB(3) + 7);
        assert_int_equal(word_at(GASAN_METADATA) + 1, MIB(8) >> scales[v]);
        for (int64_t at = -256; at < 1002 + 512; at++)
            assert_int_equal(is_accessible(scales[v], first.base + at), at >= 0 && at < 1002);
        assert_true(is_accessible(scales[v], second.base + MIB(3) + 6));
        assert_false(is_accessible(scales[v], second.base + MIB(3) + 7));
        release(first);
        assert_false(is_accessible(scales[v], first.base));
    }
}

static void assert_apart(const scheme_buffer *live, size_t count, scheme_buffer added)
{
    for (size_t i = 0; i < count; i++)
        assert_true(!live[i].base || live[i].end <= added.start || added.end <= live[i].start);
}

/* A buffer's ends keep their bytes, also when the device runs out of memory. */
TEST(every_layout_survives_churn)
{
    static const char *const names[] = {"cusafe", "lmi", "gpuarmor", "gasan-256"};
    unsigned short seed[3] = {1, 2, 3};
    for (size_t n = 0; n < COUNT_OF(names); n++) {
        scheme_buffer live[24] = {0};
        unsigned refusals = 0;
        start(names[n], "");
        limit_bytes = MIB(40);
        for (int round = 0; round < 600; round++) {
            size_t i = nrand48(seed) % COUNT_OF(live);
            if (live[i].base) {
                assert_int_equal(*byte_at(live[i].base), i);
                assert_int_equal(*byte_at(live[i].base + live[i].size_bytes - 1), i);
                layout->release(VEC_LAST(layout_states), live[i]);
            }
            live[i] = (scheme_buffer){0};
            scheme_buffer b = {.size_bytes = 1 + (nrand48(seed) >> (6 + nrand48(seed) % 18))};
            if (!layout->place(VEC_LAST(layout_states), &b)) {
                refusals++;
                continue;
            }
            assert_apart(live, COUNT_OF(live), b);
            *byte_at(b.base) = *byte_at(b.base + b.size_bytes - 1) = i;
            live[i] = b;
        }
        assert_in_range(refusals, 1, 400);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cusafe_keeps_the_size_in_band_until_the_free),
        cmocka_unit_test(cusafe_maps_no_padding),
        cmocka_unit_test(cusafe_addresses_are_random_and_not_reused),
        cmocka_unit_test(lmi_maps_whole_aligned_slots),
        cmocka_unit_test(lmi_tracks_liveness_as_algorithm_1),
        cmocka_unit_test(gpuarmor_structures_have_their_costs),
        cmocka_unit_test(gpuarmor_retags_what_is_freed_and_reuses_it),
        cmocka_unit_test(gasan_merges_the_red_zones_of_neighbours),
        cmocka_unit_test(gasan_pool_and_shadow_grow_in_place),
        cmocka_unit_test(every_layout_survives_churn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
