/* Chooses among an image's entries as the driver does, and finds the PTX behind that choice. */
#include "image/cubin.h"
#include "image/fatbin.h"
#include "image/image.h"
#include "image/recover.h"

#include <limits.h>

typedef struct {
    arena *mem; /* for the PTX */
    arena *scratch;
    ptx_units *out;
    diag *d;
} search;

/* For `sm`, when any architecture will do. */
#define ANY_DEVICE UINT_MAX

/* The architecture of the PTX that a cubin was assembled from; 0 if it does not say. */
static unsigned cubin_source_sm(const elf_file *elf)
{
    if (elf->header.e_ident[EI_ABIVERSION] < CUBIN_ABI_WITH_NOTES)
        return elf->header.e_flags >> 16 & 0xff;
    reader note = {elf_contents(elf, ".note.nv.cuinfo")};
    if (!note.rest.length)
        note.rest = elf_contents(elf, ".note.nv.cuver");
    uint64_t name_bytes = reader_fixed(&note, 4);
    reader_take(&note, 8 + ALIGN_UP(name_bytes, 4) + 2); /* size, type, name, version */
    return reader_fixed(&note, 2);
}

/* A bare cubin or PTX text counts as a fatbin of one entry. The driver alone judges bare PTX. */
static status list_entries(search *s, str container, fatbin_entries *out)
{
    if (fatbin_has_magic(container))
        return fatbin_list(s->scratch, container, out, s->d);
    fatbin_entry entry = {.kind = ENTRY_PTX, .stored = container};
    Elf64_Ehdr header;
    if (elf_has_magic(container) && bytes_copy(container, 0, &header, sizeof header)) {
        entry.kind = ENTRY_CUBIN;
        entry.sm = cubin_header_sm(&header);
    }
    VEC_PUSH(s->scratch, *out, entry);
    return ST_OK;
}

static bool runs_on(const fatbin_entry *entry, unsigned sm)
{
    if (sm == ANY_DEVICE)
        return true;
    if (entry->variant == VARIANT_SPECIFIC)
        return entry->sm == sm;
    bool crosses_majors = entry->kind == ENTRY_PTX && entry->variant == VARIANT_PORTABLE;
    return entry->sm <= sm && (crosses_majors || entry->sm / 10 == sm / 10);
}

static const fatbin_entry *best_entry(fatbin_entries entries, entry_kind kind, unsigned sm)
{
    const fatbin_entry *best = NULL;
    VEC_EACH (entry, entries) {
        if (entry->kind != kind || !runs_on(entry, sm))
            continue;
        if (!best || entry->sm > best->sm ||
            (entry->sm == best->sm && entry->variant > best->variant))
            best = entry;
    }
    return best;
}

static const fatbin_entry *chosen_cubin(fatbin_entries entries, unsigned sm)
{
    const char *forced = getenv("CUDA_FORCE_PTX_JIT");
    if (forced && text_is(forced, "1") && best_entry(entries, ENTRY_PTX, sm))
        return NULL;
    return best_entry(entries, ENTRY_CUBIN, sm);
}

static status take_ptx(search *s, const fatbin_entry *entry)
{
    str text;
    status st = fatbin_unpack(s->mem, entry, &text, s->d);
    if (st == ST_OK)
        VEC_PUSH(s->mem, *s->out, text);
    return st;
}

static status missing(search *s, const char *what, unsigned sm, arch_variant variant)
{
    static const char *const suffixes[] = {
        [VARIANT_PORTABLE] = "", [VARIANT_FAMILY] = "f", [VARIANT_SPECIFIC] = "a"};
    const char *arch = arena_printf(s->scratch, "%u%s", sm, suffixes[variant]);
    return DIAG(s->d, ST_NOT_FOUND,
                "%s sm_%s; build with -arch=sm_%s, or add -gencode arch=compute_%s,code=compute_%s",
                what, arch, arch, arch, arch);
}

static status take_source_of(search *s, fatbin_entries entries, const fatbin_entry *code,
                             const elf_file *elf)
{
    unsigned source_sm = cubin_source_sm(elf);
    VEC_EACH (entry, entries)
        if (entry->kind == ENTRY_PTX && entry->variant == code->variant &&
            entry->sm == (source_sm ? source_sm : code->sm))
            return take_ptx(s, entry);
    if (recover_ptx(s->mem, elf, s->out))
        return ST_OK;
    return missing(s, "there is no PTX behind the machine code for", code->sm, code->variant);
}

/* Unpacked cubins can be large, so only one is held at a time. */
static status take_source(search *s, fatbin_entries entries, const fatbin_entry *code)
{
    arena *unpacked = arena_create();
    str bytes;
    elf_file elf;
    status st = fatbin_unpack(unpacked, code, &bytes, s->d);
    if (st == ST_OK)
        st = elf_open(unpacked, bytes, &elf, s->d);
    if (st == ST_OK)
        st = take_source_of(s, entries, code, &elf);
    arena_destroy(unpacked);
    return st;
}

static status take_from_container(search *s, str container, unsigned sm)
{
    fatbin_entries entries = {0};
    status st = list_entries(s, container, &entries);
    if (st != ST_OK)
        return st;
    const fatbin_entry *code = chosen_cubin(entries, sm);
    const fatbin_entry *ptx = best_entry(entries, ENTRY_PTX, sm);
    if (ptx && (!code || sm == ANY_DEVICE))
        return take_ptx(s, ptx);
    if (code)
        return take_source(s, entries, code);
    if (sm == ANY_DEVICE)
        return DIAG(s->d, ST_NOT_FOUND, "the image holds neither PTX nor machine code");
    return missing(s, "there is neither PTX nor machine code for", sm, VARIANT_PORTABLE);
}

static bool is_device_runtime(search *s, str unit)
{
    static const char mark[] = DEVICE_RUNTIME_MARK;
    fatbin_entries entries = {0};
    const fatbin_entry *code = list_entries(s, unit, &entries) == ST_OK
                                   ? best_entry(entries, ENTRY_CUBIN, ANY_DEVICE)
                                   : NULL;
    arena *unpacked = arena_create();
    str bytes;
    bool found = code && fatbin_unpack(unpacked, code, &bytes, s->d) == ST_OK &&
                 memmem(bytes.at, bytes.length, mark, sizeof mark);
    arena_destroy(unpacked);
    return found;
}

str image_device_runtime(const image *img)
{
    diag ignored;
    search s = {.scratch = arena_create(), .d = &ignored};
    str found = {0};
    for (size_t i = img->units.count; i-- && !found.at;)
        found = is_device_runtime(&s, img->units.at[i]) ? img->units.at[i] : found;
    arena_destroy(s.scratch);
    return found;
}

/* The device linker took from each unit the code for its own target, not for the device. */
static status take_from_units(search *s, const image *img, unsigned sm)
{
    fatbin_entries linked = {0};
    status st = list_entries(s, img->bytes, &linked);
    const fatbin_entry *code = best_entry(linked, ENTRY_CUBIN, sm);
    for (size_t i = 0; st == ST_OK && i < img->units.count; i++)
        if (!is_device_runtime(s, img->units.at[i]))
            st = take_from_container(s, img->units.at[i], code && sm != ANY_DEVICE ? code->sm : sm);
    return st;
}

status image_ptx_for_device(arena *mem, const image *img, unsigned sm, ptx_units *out, diag *d)
{
    search s = {mem, arena_create(), out, d};
    *out = (ptx_units){0};
    status st = img->units.count ? take_from_units(&s, img, sm) : ST_NOT_FOUND;
    if (st == ST_NOT_FOUND) {
        out->count = 0;
        st = take_from_container(&s, img->bytes, sm);
    }
    arena_destroy(s.scratch);
    return st;
}

bool image_may_hold_ptx(const image *img, const elf_file *chosen)
{
    diag ignored;
    search s = {.scratch = arena_create(), .d = &ignored};
    fatbin_entries entries = {0};
    bool may = img->units.count || list_entries(&s, img->bytes, &entries) != ST_OK ||
               best_entry(entries, ENTRY_PTX, ANY_DEVICE) ||
               recover_ptx(s.scratch, chosen, &(ptx_units){0});
    arena_destroy(s.scratch);
    return may;
}

str image_cubin_for_device(arena *mem, const image *img, unsigned sm)
{
    diag ignored;
    search s = {.scratch = mem, .d = &ignored};
    fatbin_entries entries = {0};
    const fatbin_entry *code =
        list_entries(&s, img->bytes, &entries) == ST_OK ? chosen_cubin(entries, sm) : NULL;
    str bytes;
    return code && fatbin_unpack(mem, code, &bytes, &ignored) == ST_OK ? bytes : (str){0};
}

status image_ptx_newest(arena *mem, const image *img, ptx_units *out, diag *d)
{
    return image_ptx_for_device(mem, img, ANY_DEVICE, out, d);
}
