/* Finds the slots through which the loaded files call the table's functions and dlsym, and points
 * them at gates. It looks at the start, at each dlsym, which follows nearly every dlopen, and when
 * a library first asks for the driver's functions. */
#include "runtime/libraries/entry/gates.h"

#include "image/closed.h"
#include "runtime/core/events.h"
#include "runtime/objects/pointers.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __x86_64__

typedef struct {
    const Elf64_Rela *at;
    size_t size_bytes;
} relocations;

typedef struct {
    const struct dl_phdr_info *info;
    const Elf64_Sym *symbols;
    const char *names;
    const Elf64_Half *versions; /* by symbol; or NULL */
    const Elf64_Verneed *needs;
    relocations calls, data;
    size_t relative_count; /* of the first relocations of data, which name no symbol */
} loaded_file;

static const Elf64_Phdr *segment_at(const struct dl_phdr_info *info, Elf64_Word type,
                                    uintptr_t address)
{
    for (const Elf64_Phdr *h = info->dlpi_phdr; h < info->dlpi_phdr + info->dlpi_phnum; h++)
        if (h->p_type == type && address - (info->dlpi_addr + h->p_vaddr) < h->p_memsz)
            return h;
    return NULL;
}

/* The loader adds the file's base to some entries, in some files. */
static const void *table_at(const struct dl_phdr_info *info, Elf64_Addr entry)
{
    return host_pointer(segment_at(info, PT_LOAD, entry) ? entry : info->dlpi_addr + entry);
}

static void read_entry(loaded_file *f, const Elf64_Dyn *entry)
{
    Elf64_Xword value = entry->d_un.d_val;
    switch (entry->d_tag) {
    case DT_SYMTAB:
        f->symbols = table_at(f->info, value);
        break;
    case DT_STRTAB:
        f->names = table_at(f->info, value);
        break;
    case DT_VERSYM:
        f->versions = table_at(f->info, value);
        break;
    case DT_VERNEED:
        f->needs = table_at(f->info, value);
        break;
    case DT_JMPREL:
        f->calls.at = table_at(f->info, value);
        break;
    case DT_PLTRELSZ:
        f->calls.size_bytes = value;
        break;
    case DT_RELA:
        f->data.at = table_at(f->info, value);
        break;
    case DT_RELASZ:
        f->data.size_bytes = value;
        break;
    case DT_RELACOUNT:
        f->relative_count = value;
        break;
    default:
        break;
    }
}

static loaded_file read_file(const struct dl_phdr_info *info)
{
    loaded_file f = {info};
    for (const Elf64_Phdr *h = info->dlpi_phdr; h < info->dlpi_phdr + info->dlpi_phnum; h++)
        if (h->p_type == PT_DYNAMIC)
            for (const Elf64_Dyn *e = host_pointer(info->dlpi_addr + h->p_vaddr); e->d_tag; e++)
                read_entry(&f, e);
    return f;
}

/* Lists of versions are linked by distances in bytes. */
static const void *linked(const void *from, Elf64_Word distance)
{
    return distance ? (const char *)from + distance : NULL;
}

static const char *version_needed(const loaded_file *f, size_t symbol)
{
    for (const Elf64_Verneed *n = f->versions ? f->needs : NULL; n; n = linked(n, n->vn_next))
        for (const Elf64_Vernaux *v = linked(n, n->vn_aux); v; v = linked(v, v->vna_next))
            if (v->vna_other == f->versions[symbol])
                return f->names + v->vna_name;
    return NULL;
}

/* The loader has made the whole pages of the RELRO segment read-only. */
static void write_slot(const loaded_file *f, void **slot, void *value)
{
    uintptr_t address = (uintptr_t)slot, page_bytes = (uintptr_t)getpagesize();
    uintptr_t page = address & -page_bytes;
    const Elf64_Phdr *segment = segment_at(f->info, PT_LOAD, address);
    bool is_sealed = segment_at(f->info, PT_GNU_RELRO, page + page_bytes - 1);
    if (!segment || !(segment->p_flags & PF_W) ||
        (is_sealed && mprotect(host_pointer(page), page_bytes, PROT_READ | PROT_WRITE)))
        return;
    __atomic_store_n(slot, value, __ATOMIC_RELEASE);
    if (is_sealed)
        mprotect(host_pointer(page), page_bytes, PROT_READ);
}

static int holds_in_library(struct dl_phdr_info *info, __attribute__((unused)) size_t size,
                            void *address)
{
    return segment_at(info, PT_LOAD, (uintptr_t)address) &&
           gpu_library_name(basename(info->dlpi_name));
}

/* What is to take the place of a slot's value; or NULL. An unbound slot leads back into its file.
 */
static void *replacement(const loaded_file *f, const Elf64_Rela *r, void *value)
{
    size_t symbol = ELF64_R_SYM(r->r_info);
    const char *name = f->names + f->symbols[symbol].st_name;
    bool is_lookup = text_is(name, "dlsym"), is_versioned_lookup = text_is(name, "dlvsym");
    door *d = door_named(name);
    if (!d && !is_lookup && !is_versioned_lookup)
        return NULL;
    bool is_unbound = ELF64_R_TYPE(r->r_info) == R_X86_64_JUMP_SLOT &&
                      segment_at(f->info, PT_LOAD, (uintptr_t)value);
    if (is_lookup)
        return is_unbound || value == (void *)dlsym ? (void *)stand_in_for_dlsym : NULL;
    if (is_versioned_lookup)
        return is_unbound || value == (void *)dlvsym ? (void *)stand_in_for_dlvsym : NULL;
    if (is_unbound)
        return gate_for(d, (gate_target){value, f->info->dlpi_name, version_needed(f, symbol)});
    /* dladdr would take the loader's locks in the wrong order. */
    return dl_iterate_phdr(holds_in_library, value) ? gate_for(d, (gate_target){value}) : NULL;
}

static bool imports_function(const loaded_file *f, const Elf64_Rela *r)
{
    Elf64_Xword type = ELF64_R_TYPE(r->r_info);
    bool is_address =
        type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64;
    return is_address && !r->r_addend && r->r_offset % sizeof(void *) == 0 &&
           f->symbols[ELF64_R_SYM(r->r_info)].st_shndx == SHN_UNDEF;
}

static void redirect(const loaded_file *f, relocations list, size_t first)
{
    for (size_t i = first; list.at && i < list.size_bytes / sizeof *list.at; i++) {
        void **slot = host_pointer(f->info->dlpi_addr + list.at[i].r_offset);
        void *value = imports_function(f, &list.at[i]) ? replacement(f, &list.at[i], *slot) : NULL;
        if (value)
            write_slot(f, slot, value);
    }
}

static bool is_left_alone(const struct dl_phdr_info *info)
{
    static const char *const prefixes[] = {"libcuda.", "libnvidia-", "libwarpsan", "ld-linux"};
    const char *name = basename(info->dlpi_name);
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(name, prefixes[i]))
            return true;
    return gpu_library_name(name) || segment_at(info, PT_LOAD, (uintptr_t)imports_redirect);
}

/* New files come last in the loader's list. Its lock lets one walk that list at a time. */
static atomic_size_t done_files;
static atomic_ullong done_additions, done_removals;

typedef struct {
    unsigned long long additions; /* by the loader, all of which it has finished */
    size_t position;
} walk;

static int count_additions(struct dl_phdr_info *info, __attribute__((unused)) size_t size,
                           void *out)
{
    *(unsigned long long *)out = info->dlpi_adds;
    return true;
}

static int visit(struct dl_phdr_info *info, __attribute__((unused)) size_t size, void *state)
{
    walk *w = state;
    if (info->dlpi_adds != w->additions)
        return true;
    if (info->dlpi_subs != done_removals)
        done_files = 0;
    done_removals = info->dlpi_subs;
    if (w->position++ < done_files)
        return false;
    done_files = w->position;
    loaded_file f = is_left_alone(info) ? (loaded_file){0} : read_file(info);
    if (f.symbols && f.names) {
        redirect(&f, f.calls, 0);
        redirect(&f, f.data, f.relative_count);
    }
    return false;
}

/* The list also holds files that another thread is still relocating. dladdr waits for that thread,
 * and the walk starts again if yet another has begun since. In a forked child the list may be
 * locked by a thread that is gone. */
void imports_redirect(void)
{
    if (is_forked_child() || settings()->profile || is_disabled(TECHNIQUE_LIBRARY_CALLS))
        return;
    for (;;) {
        walk w = {0};
        dl_iterate_phdr(count_additions, &w.additions);
        if (w.additions == done_additions)
            return;
        dladdr(NULL, &(Dl_info){0});
        if (!dl_iterate_phdr(visit, &w))
            done_additions = w.additions;
    }
}

#else

void imports_redirect(void)
{
}

#endif

__attribute__((constructor)) static void redirect_at_start(void)
{
    imports_redirect();
}

ON(driver_function_wanted, void)
{
    imports_redirect();
}
