/* Walks and unpacks fatbins. No header documents the format: the layout is what nvcc writes. */
#include "image/fatbin.h"

#include <limits.h>
#include <lz4.h>
#include <zstd.h>

typedef struct {
    uint32_t magic;
    uint16_t version, header_bytes;
    uint64_t entries_bytes;
} fatbin_header;

typedef struct {
    uint16_t kind, version;
    uint32_t header_bytes;
    uint64_t stored_bytes; /* with padding */
    uint32_t packed_bytes, options_offset, code_version, sm, name_offset, name_bytes;
    uint64_t flags, reserved, plain_bytes;
} entry_header;

/* With -concat, entries of one kind are compressed together, as a group. Its header holds a table
 * of theirs, in each of which `header_bytes` says where that member starts once it is unpacked. */
enum { KIND_GROUP = 0x100 };

typedef struct {
    uint32_t count, bytes;
} group_table;

/* What `options_offset` points to in all other entries. */
typedef struct {
    uint32_t offset, bytes;
} entry_options;

enum {
    FLAG_PACKED_OTHERWISE = 0x1000 | 0x4000,
    FLAG_LZ4 = 0x2000,
    FLAG_ZSTD = 0x8000,
    FLAG_SPECIFIC = 0x100000,
    FLAG_FAMILY = 0x200000,
};

/* The most that either format can do. */
enum { LZ4_BEST_RATIO = 255, ZSTD_BEST_RATIO = 1 << 15 };

/* Beyond the first size, an entry may grow by no more than the ratio. See docs/limits.md. */
enum { FREELY_UNPACKED_BYTES = 256 << 20, UNPACKING_RATIO_LIMIT = 1000 };

bool fatbin_has_magic(str bytes)
{
    return bytes_start_with(bytes, "\x50\xed\x55\xba");
}

status fatbin_measure(str bytes, str *fatbin, diag *d)
{
    fatbin_header header;
    if (!fatbin_has_magic(bytes) || !bytes_copy(bytes, 0, &header, sizeof header) ||
        header.header_bytes < sizeof header)
        return DIAG(d, ST_BAD_INPUT, "broken fatbin: its header is damaged");
    if (header.entries_bytes > IMAGE_LIMIT_BYTES ||
        !bytes_slice(bytes, 0, header.header_bytes + header.entries_bytes, fatbin))
        return DIAG(d, ST_BAD_INPUT, "broken fatbin: it is shorter than its header says");
    return ST_OK;
}

static entry_packing packing_of(uint64_t flags)
{
    if (flags & FLAG_ZSTD)
        return PACKED_ZSTD;
    if (flags & FLAG_LZ4)
        return PACKED_LZ4;
    return flags & FLAG_PACKED_OTHERWISE ? PACKED_UNKNOWN : PACKED_NOT;
}

static arch_variant variant_of(uint64_t flags)
{
    if (flags & FLAG_SPECIFIC)
        return VARIANT_SPECIFIC;
    return flags & FLAG_FAMILY ? VARIANT_FAMILY : VARIANT_PORTABLE;
}

static bool is_code(entry_kind kind)
{
    return kind == ENTRY_PTX || kind == ENTRY_CUBIN;
}

/* A member's header ends with its name and its options, each terminated and padded. */
static bool read_member_header(reader *r, entry_header *header)
{
    entry_options options = {0};
    if (!bytes_copy(r->rest, 0, header, sizeof *header) ||
        (header->options_offset &&
         !bytes_copy(r->rest, header->options_offset, &options, sizeof options)))
        return false;
    uint64_t name_end = (uint64_t)header->name_offset + header->name_bytes + 1;
    uint64_t options_end = (uint64_t)options.offset + options.bytes + 1;
    reader_take(r, MAX(sizeof *header, ALIGN_UP(MAX(name_end, options_end), 8)));
    return !r->overran;
}

static bool list_members(arena *mem, str table_bytes, fatbin_entry group, fatbin_entries *out)
{
    group_table table;
    if (!bytes_copy(table_bytes, 0, &table, sizeof table))
        return false;
    reader r = {table_bytes};
    reader_take(&r, sizeof table);
    for (uint32_t i = 0; i < table.count; i++) {
        entry_header header;
        if (!read_member_header(&r, &header) || !header.stored_bytes)
            return false;
        fatbin_entry member = group;
        member.kind = header.kind;
        member.sm = header.sm;
        member.variant = variant_of(header.flags);
        member.member_offset = header.header_bytes;
        member.member_bytes = header.stored_bytes;
        if (is_code(member.kind))
            VEC_PUSH(mem, *out, member);
    }
    return true;
}

static bool read_entry(arena *mem, reader *r, fatbin_entries *out)
{
    entry_header header;
    if (!bytes_copy(r->rest, 0, &header, sizeof header) || header.header_bytes < sizeof header)
        return false;
    reader whole_header = {reader_take(r, header.header_bytes)};
    fatbin_entry entry = {
        .kind = header.kind,
        .sm = header.sm,
        .variant = variant_of(header.flags),
        .packing = packing_of(header.flags),
        .stored = reader_take(r, header.stored_bytes),
        .plain_bytes = header.plain_bytes,
    };
    if (r->overran || (entry.packing != PACKED_NOT &&
                       !bytes_slice(entry.stored, 0, header.packed_bytes, &entry.stored)))
        return false;
    if (is_code(entry.kind))
        VEC_PUSH(mem, *out, entry);
    if (header.kind != KIND_GROUP)
        return true;
    reader_take(&whole_header, header.options_offset);
    return list_members(mem, whole_header.rest, entry, out);
}

status fatbin_list(arena *mem, str fatbin, fatbin_entries *out, diag *d)
{
    status st = fatbin_measure(fatbin, &fatbin, d);
    if (st != ST_OK)
        return st;
    fatbin_header header = {0};
    bytes_copy(fatbin, 0, &header, sizeof header);
    reader r = {fatbin};
    reader_take(&r, header.header_bytes);
    for (size_t number = 1; r.rest.length; number++)
        if (!read_entry(mem, &r, out))
            return DIAG(d, ST_BAD_INPUT, "broken fatbin: entry %zu does not fit in it", number);
    return ST_OK;
}

static bool passes_limit(const fatbin_entry *entry)
{
    return entry->plain_bytes > INT_MAX || entry->stored.length > INT_MAX ||
           entry->plain_bytes >
               MAX(FREELY_UNPACKED_BYTES, entry->stored.length * UNPACKING_RATIO_LIMIT);
}

/* Asked before memory is set aside, so that a damaged size cannot exhaust it. */
static bool size_is_credible(const fatbin_entry *entry)
{
    uint64_t best_ratio = entry->packing == PACKED_LZ4 ? LZ4_BEST_RATIO : ZSTD_BEST_RATIO;
    if (entry->plain_bytes > entry->stored.length * best_ratio)
        return false;
    if (entry->packing == PACKED_LZ4)
        return true;
    unsigned long long stated = ZSTD_getFrameContentSize(entry->stored.at, entry->stored.length);
    return stated == entry->plain_bytes || stated == ZSTD_CONTENTSIZE_UNKNOWN;
}

static bool decompress(arena *mem, const fatbin_entry *entry, str *out)
{
    size_t size_bytes = entry->plain_bytes;
    char *plain = arena_alloc(mem, size_bytes + 1);
    *out = (str){plain, size_bytes};
    if (entry->packing == PACKED_ZSTD)
        return ZSTD_decompress(plain, size_bytes, entry->stored.at, entry->stored.length) ==
               size_bytes;
    return LZ4_decompress_safe(entry->stored.at, plain, (int)entry->stored.length,
                               (int)size_bytes) == (int)size_bytes;
}

status fatbin_unpack(arena *mem, const fatbin_entry *entry, str *out, diag *d)
{
    str plain = entry->stored;
    if (entry->packing == PACKED_UNKNOWN)
        return DIAG(d, ST_UNSUPPORTED, "the fatbin is compressed with neither zstd nor LZ4");
    const char *what = entry->kind == ENTRY_PTX ? "PTX" : "cubin";
    if (entry->packing != PACKED_NOT && size_is_credible(entry) && passes_limit(entry))
        return DIAG(d, ST_UNSUPPORTED,
                    "the fatbin's %s would unpack from %zu KiB to %zu MiB, which is past the "
                    "limit; build with -no-compress",
                    what, entry->stored.length >> 10, (size_t)entry->plain_bytes >> 20);
    if (entry->packing != PACKED_NOT &&
        (!size_is_credible(entry) || !decompress(mem, entry, &plain)))
        return DIAG(d, ST_BAD_INPUT, "broken fatbin: its %s for architecture %u does not unpack",
                    what, entry->sm);
    if (entry->member_bytes &&
        !bytes_slice(plain, entry->member_offset, entry->member_bytes, &plain))
        return DIAG(d, ST_BAD_INPUT,
                    "broken fatbin: its %s for architecture %u is outside its group", what,
                    entry->sm);
    if (entry->kind == ENTRY_PTX) {
        plain.length = strnlen(plain.at, plain.length);
        if (entry->packing == PACKED_NOT || entry->member_bytes)
            plain.at = arena_strndup(mem, plain.at, plain.length);
    }
    *out = plain;
    return ST_OK;
}
