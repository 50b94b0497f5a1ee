/* What `warpsan doctor` can tell from a program's file: its runtime, libraries, PTX and lines. */
#include "base/file.h"
#include "cli/doctor.h"
#include "image/closed.h"
#include "image/elf_file.h"
#include "image/fatbin.h"
#include "image/image.h"

static bool contains(str bytes, const char *text)
{
    return bytes.length && memmem(bytes.at, bytes.length, text, strlen(text));
}

typedef VEC(const char *) library_names;

static library_names read_needed(arena *mem, const elf_file *elf)
{
    library_names needed = {0};
    const elf_section *dynamic = elf_find(elf, ".dynamic");
    for (size_t i = 0; dynamic && i < dynamic->bytes.length / sizeof(Elf64_Dyn); i++) {
        Elf64_Dyn entry;
        memcpy(&entry, dynamic->bytes.at + i * sizeof entry, sizeof entry);
        if (entry.d_tag == DT_NEEDED)
            VEC_PUSH(mem, needed, elf_string(elf, dynamic->header.sh_link, entry.d_un.d_val));
    }
    return needed;
}

static const char *find_needed(library_names needed, const char *prefix)
{
    VEC_EACH (name, needed)
        if (text_starts_with(*name, prefix))
            return *name;
    return NULL;
}

/* It loads the driver by name, and holds the names of its own errors. */
static bool has_static_runtime(const elf_file *elf)
{
    str constants = elf_contents(elf, ".rodata");
    return contains(constants, "libcuda.so.1") && contains(constants, "cudaErrorCudartUnloading");
}

static void examine_runtime(doctor *doc, const elf_file *elf, library_names needed)
{
    const char *shared = find_needed(needed, "libcudart.so");
    bool is_static = has_static_runtime(elf);
    if (is_static && contains(elf_contents(elf, ".strtab"), "__cudaRegisterFatBinary"))
        doctor_say(doc, VERDICT_OK, "runtime", "static");
    else if (is_static)
        doctor_say(
            doc, doc->uses_gpu ? VERDICT_NOTE : VERDICT_PROBLEM, "runtime",
            "static and stripped; for the CPU device keep the symbols, or add -cudart shared");
    else if (shared && !text_is(shared, "libcudart.so.12") && !text_is(shared, "libcudart.so.13"))
        doctor_say(doc, VERDICT_PROBLEM, "runtime", "%s; rebuild with CUDA 12 or 13", shared);
    else if (shared)
        doctor_say(doc, VERDICT_OK, "runtime", "%s", shared);
    else if (find_needed(needed, "libcuda.so"))
        doctor_say(doc, VERDICT_OK, "runtime", "none; it calls the driver itself");
}

static void examine_libraries(doctor *doc, library_names needed)
{
    VEC_EACH (file, needed) {
        const char *name = gpu_library_name(*file);
        if (name && doc->uses_gpu)
            doctor_say(doc, VERDICT_NOTE, "library",
                       "%s; its kernels are not looked into, though known calls are checked", name);
        else if (name && (text_is(name, "cuBLAS") || text_is(name, "cuRAND")))
            doctor_say(doc, VERDICT_NOTE, "library", "%s; the CPU device has its common calls",
                       name);
        else if (name)
            doctor_say(doc, VERDICT_PROBLEM, "library", "%s (%s) runs only on a GPU", name, *file);
    }
}

/* nvcc's link step adds to every program a fatbin of one empty cubin. */
static bool is_empty_module(arena *mem, const image *img)
{
    fatbin_entries entries = {0};
    diag d;
    if (!fatbin_has_magic(img->bytes) || fatbin_list(mem, img->bytes, &entries, &d) != ST_OK)
        return false;
    VEC_EACH (entry, entries) {
        str cubin;
        if (entry->kind != ENTRY_CUBIN || fatbin_unpack(mem, entry, &cubin, &d) != ST_OK ||
            contains(cubin, ".text."))
            return false;
    }
    return true;
}

typedef struct {
    size_t unusable, machine_only, with_kernels, with_lines;
    diag why_not;
} ptx_census;

static void count_ptx(const doctor *doc, const image *img, ptx_census *census)
{
    arena *mem = arena_create();
    ptx_units units = {0};
    diag d;
    if (image_ptx_for_device(mem, img, doc->sm, &units, &d) == ST_OK) {
        VEC_EACH (unit, units) {
            bool has_kernels = contains(*unit, ".entry");
            census->with_kernels += has_kernels;
            census->with_lines +=
                has_kernels && (contains(*unit, ".loc\t") || contains(*unit, ".loc "));
        }
    } else if (!is_empty_module(mem, img)) {
        bool has_code = doc->uses_gpu && image_cubin_for_device(mem, img, doc->sm).length;
        ++*(has_code ? &census->machine_only : &census->unusable);
        census->why_not = d;
    }
    arena_destroy(mem);
}

static void examine_ptx(doctor *doc, const image_list *images)
{
    ptx_census census = {0};
    VEC_EACH (img, *images)
        count_ptx(doc, img, &census);
    if (census.unusable)
        doctor_say(doc, census.with_kernels || census.machine_only ? VERDICT_NOTE : VERDICT_PROBLEM,
                   "PTX", "%zu of %zu modules cannot be checked: %s", census.unusable,
                   images->count, census.why_not.message);
    else if (census.machine_only)
        doctor_say(doc, VERDICT_NOTE, "PTX",
                   "%zu of %zu modules are checked as machine code, which finds less: %s",
                   census.machine_only, images->count, census.why_not.message);
    else
        doctor_say(doc, VERDICT_OK, "PTX", "every module has PTX for sm_%u", doc->sm);

    if (census.with_lines < census.with_kernels)
        doctor_say(doc, VERDICT_NOTE, "kernel lines",
                   "missing from %zu of %zu modules with kernels; add -lineinfo",
                   census.with_kernels - census.with_lines, census.with_kernels);
    else if (census.with_kernels)
        doctor_say(doc, VERDICT_OK, "kernel lines", "present");
}

static void examine_host_lines(doctor *doc, const elf_file *elf)
{
    if (elf_find(elf, ".debug_line") || elf_find(elf, ".gnu_debuglink"))
        doctor_say(doc, VERDICT_OK, "host lines", "present");
    else
        doctor_say(doc, VERDICT_NOTE, "host lines",
                   "missing; add -g to see where memory was allocated and freed");
}

status doctor_examine_program(doctor *doc, const char *name, diag *d)
{
    const char *path = strchr(name, '/') ? NULL : doctor_find_command(doc->mem, name);
    path = path ? path : name;
    str contents;
    status st = file_read(doc->mem, path, &contents, d);
    if (st != ST_OK)
        return st;
    if (text_starts_with(contents.at, "#!")) {
        doctor_say(doc, VERDICT_NOTE, "program",
                   "%s is a script; name the program or library that holds the kernels", path);
        return ST_OK;
    }
    elf_file elf;
    diag why;
    if (!elf_has_magic(contents))
        return DIAG(d, ST_BAD_INPUT, "%s is neither a program nor a library", path);
    if (elf_open(doc->mem, contents, &elf, &why) != ST_OK)
        return DIAG(d, ST_BAD_INPUT, "%s: %s", path, why.message);

    doctor_say(doc, VERDICT_OK, "program", "%s", path);
    library_names needed = read_needed(doc->mem, &elf);
    examine_runtime(doc, &elf, needed);
    examine_libraries(doc, needed);
    image_list images = {0};
    st = image_list_file(doc->mem, contents, &images, &why);
    if (st != ST_OK && st != ST_NOT_FOUND)
        doctor_say(doc, VERDICT_PROBLEM, "PTX", "%s", why.message);
    else if (!images.count)
        doctor_say(doc, VERDICT_NOTE, "PTX",
                   "this file has no kernels; any that it loads or compiles are checked then");
    else if (doc->sm)
        examine_ptx(doc, &images);
    examine_host_lines(doc, &elf);
    return ST_OK;
}
