/* Recognises and measures images, in a program's memory and in files. */
#include "image/image.h"

#include "base/text.h"
#include "image/elf_file.h"
#include "image/fatbin.h"

enum { UNIT_LIMIT = 1 << 16 };

/* The driver's loading calls take no size, so only the image's own headers bound it. */
static str unbounded(const void *data)
{
    return (str){data, IMAGE_LIMIT_BYTES};
}

static status measure_cubin(str bytes, str *out, diag *d)
{
    arena *scratch = arena_create();
    elf_file elf;
    status st = elf_open(scratch, bytes, &elf, d);
    arena_destroy(scratch);
    if (st != ST_OK)
        return st;
    if (elf.header.e_machine != EM_CUDA)
        return DIAG(d, ST_BAD_INPUT, "the image is an ELF file, but not a cubin");
    *out = (str){bytes.at, elf.size_bytes};
    return ST_OK;
}

static status measure(str bytes, str *out, diag *d)
{
    if (fatbin_has_magic(bytes))
        return fatbin_measure(bytes, out, d);
    if (elf_has_magic(bytes))
        return measure_cubin(bytes, out, d);
    *out = (str){bytes.at, strnlen(bytes.at, bytes.length)};
    if (!memmem(out->at, out->length, ".version", strlen(".version")))
        return DIAG(d, ST_BAD_INPUT, "not PTX, a fatbin, a cubin or an ELF file");
    return ST_OK;
}

static status open_wrapper(arena *mem, const fatbin_wrapper *wrapper, image *out, diag *d)
{
    bool linked = wrapper->version == FATBIN_WRAPPER_LINKED;
    if (!linked && wrapper->version != FATBIN_WRAPPER_PLAIN)
        return DIAG(d, ST_UNSUPPORTED, "unknown fatbin wrapper, of version %u", wrapper->version);
    if (!wrapper->fatbin)
        return DIAG(d, ST_BAD_INPUT, "broken fatbin: its wrapper is empty");
    status st = measure(unbounded(wrapper->fatbin), &out->bytes, d);
    for (size_t i = 0; st == ST_OK && linked && wrapper->units && wrapper->units[i]; i++) {
        if (i == UNIT_LIMIT)
            return DIAG(d, ST_UNSUPPORTED, "more than %d units are linked together", UNIT_LIMIT);
        str unit = {0};
        st = measure(unbounded(wrapper->units[i]), &unit, d);
        VEC_PUSH(mem, out->units, unit);
    }
    return st;
}

status image_open(arena *mem, const void *data, image *out, diag *d)
{
    if (!data)
        return DIAG(d, ST_BAD_INPUT, "the image is a null pointer");
    *out = (image){.is_static = bytes_start_with(unbounded(data), FATBIN_WRAPPER_MAGIC)};
    if (out->is_static)
        return open_wrapper(mem, data, out, d);
    return measure(unbounded(data), &out->bytes, d);
}

static void retain(arena *mem, str *bytes)
{
    char *copy = arena_alloc(mem, bytes->length + 1);
    bytes->at = memcpy(copy, bytes->at, bytes->length);
}

void image_retain(arena *mem, image *img)
{
    image copy = {img->bytes};
    retain(mem, &copy.bytes);
    VEC_EACH (unit, img->units) {
        VEC_PUSH(mem, copy.units, *unit);
        retain(mem, &VEC_LAST(copy.units));
    }
    *img = copy;
}

/* A section holds one fatbin from each object, with zeros between them for alignment. */
static status list_section(arena *mem, str section, image_list *out, diag *d)
{
    for (reader r = {section}; r.rest.length;) {
        image img = {{r.rest.at, 1}};
        if (*r.rest.at) {
            status st = fatbin_measure(r.rest, &img.bytes, d);
            if (st != ST_OK)
                return st;
            VEC_PUSH(mem, *out, img);
        }
        reader_take(&r, img.bytes.length);
    }
    return ST_OK;
}

/* Some linkers leave a pointer's value to its relocation alone. */
static uint64_t relocated(const elf_file *elf, uint64_t address, uint64_t stored)
{
    const elf_section *section = elf_find(elf, ".rela.dyn");
    Elf64_Rela entry;
    for (size_t i = 0; !stored && section && elf_relocation(section, i, &entry); i++)
        if (entry.r_offset == address)
            return entry.r_addend;
    return stored;
}

/* The image that the device linker made from a binary's separately compiled units; or NULL. */
static image *find_linked(const elf_file *elf, image_list images)
{
    const elf_section *wrappers = elf_find(elf, ".nvFatBinSegment");
    const elf_section *fatbins = elf_find(elf, ".nv_fatbin");
    fatbin_wrapper w;
    for (size_t at = 0; wrappers && fatbins && bytes_copy(wrappers->bytes, at, &w, sizeof w);
         at += sizeof w) {
        if (w.version != FATBIN_WRAPPER_LINKED)
            continue;
        uint64_t field = wrappers->header.sh_addr + at + offsetof(fatbin_wrapper, fatbin);
        uint64_t offset = relocated(elf, field, (uintptr_t)w.fatbin) - fatbins->header.sh_addr;
        VEC_EACH (img, images)
            if ((uint64_t)(img->bytes.at - fatbins->bytes.at) == offset)
                return img;
        break;
    }
    return NULL;
}

static status list_host_binary(arena *mem, const elf_file *elf, image_list *out, diag *d)
{
    image_list units = {0};
    status st = list_section(mem, elf_contents(elf, ".nv_fatbin"), out, d);
    if (st == ST_OK)
        st = list_section(mem, elf_contents(elf, "__nv_relfatbin"), &units, d);
    if (st != ST_OK)
        return st;
    image *linked = units.count ? find_linked(elf, *out) : NULL;
    VEC_EACH (unit, units) {
        if (linked)
            VEC_PUSH(mem, linked->units, unit->bytes);
        else
            VEC_PUSH(mem, *out, *unit);
    }
    return out->count ? ST_OK : DIAG(d, ST_NOT_FOUND, "the file holds no CUDA device code");
}

status image_list_file(arena *mem, str contents, image_list *out, diag *d)
{
    *out = (image_list){0};
    if (fatbin_has_magic(contents))
        return list_section(mem, contents, out, d);
    if (elf_has_magic(contents)) {
        elf_file elf;
        status st = elf_open(mem, contents, &elf, d);
        if (st != ST_OK)
            return st;
        if (elf.header.e_machine != EM_CUDA)
            return list_host_binary(mem, &elf, out, d);
    }
    if (!elf_has_magic(contents) && memchr(contents.at, '\r', contents.length))
        contents = text_with_plain_lines(mem, contents);
    image img = {0};
    status st = measure(contents, &img.bytes, d);
    if (st == ST_OK)
        VEC_PUSH(mem, *out, img);
    return st;
}
