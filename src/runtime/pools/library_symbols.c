/* The file is mapped and not read, since XLA's has 400 MB. */
#include "runtime/pools/library_symbols.h"

#include "base/file.h"
#include "image/elf_file.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

static bool has_name(const library_symbol *symbol, const char *name)
{
    if (!symbol->suffix)
        return text_is(name, symbol->prefix);
    size_t length = strlen(name), suffix_length = strlen(symbol->suffix);
    return text_starts_with(name, symbol->prefix) && length >= suffix_length &&
           text_is(name + length - suffix_length, symbol->suffix);
}

static uint64_t find_slot(const elf_file *elf, const elf_section *table, size_t index)
{
    const elf_section *calls = elf_find(elf, ".rela.plt");
    if (!calls || table->header.sh_type != SHT_DYNSYM)
        return 0;
    Elf64_Rela call;
    for (size_t i = 0; elf_relocation(calls, i, &call); i++)
        if (ELF64_R_SYM(call.r_info) == index)
            return call.r_offset;
    return 0;
}

static void search_table(const elf_file *elf, const elf_section *table, library_symbol *symbols,
                         size_t count)
{
    Elf64_Sym entry;
    const char *name;
    for (size_t i = 0; (name = elf_symbol(elf, table, i, &entry)); i++) {
        for (library_symbol *s = symbols; entry.st_shndx != SHN_UNDEF && s < symbols + count; s++) {
            if (has_name(s, name)) {
                s->offset = entry.st_value;
                s->size_bytes = entry.st_size;
                s->slot_offset = find_slot(elf, table, i);
            }
        }
    }
}

void library_find_symbols(const char *path, const char *table, library_symbol *symbols,
                          size_t count)
{
    str bytes = file_map(path);
    if (!bytes.at)
        return;
    arena *mem = arena_create();
    elf_file elf;
    diag ignored = {0};
    const elf_section *found =
        elf_open(mem, bytes, &elf, &ignored) == ST_OK ? elf_find(&elf, table) : NULL;
    if (found)
        search_table(&elf, found, symbols, count);
    arena_destroy(mem);
    file_unmap(bytes);
}

char *library_base(const char *name, const char **path)
{
    void *handle = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    struct link_map *map;
    if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, &map)) {
        dlerror();
        return NULL;
    }
    if (path)
        *path = map->l_name;
    return (char *)map->l_addr; /* NOLINT: the loader's number for an address */
}

bool library_replace_slot(void **slot, void *function)
{
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    if (mprotect((char *)slot - (uintptr_t)slot % page_bytes, page_bytes, PROT_READ | PROT_WRITE))
        return false;
    __atomic_store_n(slot, function, __ATOMIC_RELEASE);
    return true;
}
