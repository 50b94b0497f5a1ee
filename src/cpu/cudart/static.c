/* Leads the calls of a statically linked CUDA runtime to ours.
 *
 * A file's symbol table names the runtime's functions. In memory, each of them is made a jump to
 * our function of that name. This must precede the file's constructors, which register its kernels.
 */
#include "base/file.h"
#include "cpu/api.h"
#include "cpu/failure.h"
#include "image/closed.h"
#include "image/elf_file.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __x86_64__

typedef struct {
    const char *name;
    uintptr_t address;
} entry_point;

typedef VEC(entry_point) entry_points;

typedef struct __attribute__((packed)) {
    unsigned char through_next_word[6];
    void *target;
} jump;

/* The runtime aligns its functions, so the padding after a short one makes room for the jump. */
static bool has_room(const Elf64_Sym *symbol)
{
    enum { FUNCTION_ALIGN_BYTES = 16 };
    return symbol->st_size >= sizeof(jump) ||
           (symbol->st_size && symbol->st_value % FUNCTION_ALIGN_BYTES == 0);
}

static entry_points list_entry_points(arena *mem, const elf_file *elf, uintptr_t base)
{
    const elf_section *table = elf_find(elf, ".symtab");
    entry_points found = {0};
    Elf64_Sym symbol;
    const char *name;
    for (size_t i = 0; (name = elf_symbol(elf, table, i, &symbol)); i++)
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF &&
            (text_starts_with(name, "cuda") || text_starts_with(name, "__cuda")) &&
            has_room(&symbol))
            VEC_PUSH(mem, found, (entry_point){name, base + symbol.st_value});
    return found;
}

static bool has(entry_points all, const char *name)
{
    VEC_EACH (entry, all)
        if (text_is(entry->name, name))
            return true;
    return false;
}

/* Ours of the same major release; or NULL, as for a file that only has a few of these names. */
static const char *matching_runtime(entry_points all)
{
    if (!has(all, "__cudaRegisterFatBinary") || !has(all, "cudaGetExportTable"))
        return NULL;
    if (has(all, "cudaGetDeviceProperties_v2"))
        return "libcudart.so.12";
    return has(all, "cudaThreadSynchronize") ? NULL : "libcudart.so.13";
}

/* The pages stay executable throughout, since other code shares those at the ends. */
static bool write_jumps(entry_points all, void *runtime)
{
    uintptr_t start = UINTPTR_MAX, end = 0;
    VEC_EACH (entry, all) {
        start = MIN(start, entry->address & -(uintptr_t)getpagesize());
        end = MAX(end, entry->address + sizeof(jump));
    }
    if (mprotect(pointer_at(start), end - start, PROT_READ | PROT_WRITE | PROT_EXEC))
        return false;
    VEC_EACH (entry, all) {
        jump to_ours = {{0xff, 0x25}, dlsym(runtime, entry->name)};
        if (to_ours.target)
            memcpy(pointer_at(entry->address), &to_ours, sizeof to_ours);
    }
    dlerror(); /* the program must not see that we lack some */
    return !mprotect(pointer_at(start), end - start, PROT_READ | PROT_EXEC);
}

static void lead_file(const char *path, uintptr_t base)
{
    int program_errno = errno;
    arena *mem = arena_create();
    str contents = file_map(path);
    elf_file elf;
    diag unused;
    entry_points all = {0};
    if (elf_open(mem, contents, &elf, &unused) == ST_OK)
        all = list_entry_points(mem, &elf, base);
    const char *name = matching_runtime(all);
    void *runtime = name ? dlopen(name, RTLD_LAZY) : NULL;
    if (runtime && !write_jumps(all, runtime))
        device_fail(
            "the static CUDA runtime in %s cannot be replaced (%s); link with -cudart shared", path,
            strerror(errno));
    file_unmap(contents);
    arena_destroy(mem);
    errno = program_errno;
}

static const struct link_map *file_at(const void *address)
{
    struct link_map *file;
    return dladdr1(address, &(Dl_info){0}, (void **)&file, RTLD_DL_LINKMAP) ? file : NULL;
}

/* The C library's start-up code in every library calls this, if it exists, before any constructor.
 */
EXPORT void __gmon_start__(void)
{
    const struct link_map *file = file_at(__builtin_return_address(0));
    const char *name = file ? basename(file->l_name) : "";
    if (*name && !text_starts_with(name, "libcudart.so") && !gpu_library_name(name))
        lead_file(file->l_name, file->l_addr);
}

/* The linker may have dropped an executable's call of the above. Its constructors follow ours. */
__attribute__((constructor)) static void lead_executable(void)
{
    lead_file("/proc/self/exe", _r_debug.r_map->l_addr);
}

#endif
