/* Gives a stand-in to each block of XLA's pool, which is JAX's. The pool is a tsl::BFCAllocator,
 * and is reached only through its virtual table. The symbols' names vouch for the functions' types.
 */
#include "base/export.h"
#include "base/file.h"
#include "base/map.h"
#include "runtime/core/events.h"
#include "runtime/core/stacks.h"
#include "runtime/objects/pointers.h"
#include "runtime/pools/library_symbols.h"
#include "runtime/pools/stand_ins.h"

enum { TABLE, ALLOCATE, DEALLOCATE, NAME, NEEDED_SYMBOLS, TWO_ENDS = NEEDED_SYMBOLS, TEAR_DOWN };

static library_symbol symbols[] = {
    [TABLE] = {"_ZTVN3tsl12BFCAllocatorE"},
    [ALLOCATE] = {"_ZN3tsl12BFCAllocator11AllocateRawEmmRKNS_20AllocationAttributesE"},
    [DEALLOCATE] = {"_ZN3tsl12BFCAllocator13DeallocateRawEPv"},
    [NAME] = {"_ZN3tsl12BFCAllocator4NameB5cxx11Ev"},
    [TWO_ENDS] = {"_ZN3tsl12BFCAllocator", "NS_13AllocationEndE"},
    [TEAR_DOWN] = {"_ZN3xla3gpu17BufferAllocations8TearDown", ""},
};

/* tsl::AllocationAttributes */
typedef struct {
    bool retries, is_logged;
    void *freed_by;
    bool is_from_upper_end; /* only where the pool has two */
} allocation_attributes;

/* std::string. Like that, it is returned through memory. */
typedef struct {
    char *text;
    size_t length;
    char short_text[16];
} cxx_string;

static char yes, no; /* as values in a map */
static _Atomic(char *) plugin_path;
static void *(*real_allocate)(void *self, size_t alignment, size_t size_bytes,
                              const allocation_attributes *how);
static void (*real_deallocate)(void *self, void *block);
static void (*name_of)(cxx_string *out, void *self);

/* Their names are like GPU_0_bfc. Others serve pinned memory, or collectives. A long name's memory
 * is lost, once. */
static bool serves_arrays(void *pool)
{
    static intmap verdicts;
    LOCKED;
    char *known = intmap_get(&verdicts, (uintptr_t)pool);
    if (!known) {
        cxx_string name;
        name_of(&name, pool);
        known =
            text_starts_with(name.text, "GPU_") && !strstr(name.text, "collective") ? &yes : &no;
        intmap_put(&verdicts, (uintptr_t)pool, known);
    }
    return known == &yes;
}

/* Memory for collectives is registered with NCCL under the pool's own addresses. */
static void *allocate(void *pool, size_t alignment, size_t size_bytes,
                      const allocation_attributes *how)
{
    void *block = real_allocate(pool, alignment, size_bytes, how);
    bool is_for_collectives = symbols[TWO_ENDS].offset && how->is_from_upper_end;
    if (is_for_collectives || !serves_arrays(pool))
        return block;
    return host_pointer(stand_in_begin((uintptr_t)block, size_bytes));
}

static bool is_in_tear_down(const host_stack *stack)
{
    const library_symbol *function = &symbols[TEAR_DOWN];
    arena *mem = arena_create();
    frames calls = stack_frames(mem, stack);
    bool is_found = false;
    for (const frame *f = calls.at; f < calls.at + calls.count; f++)
        is_found |= f->module && f->offset - function->offset < function->size_bytes &&
                    file_is_same(f->module, plugin_path);
    arena_destroy(mem);
    return is_found;
}

/* A computation frees its temporaries in one function, once its work is queued. */
static bool is_freeing_temporary(void)
{
    static intmap verdicts;
    const host_stack *stack = stack_capture();
    LOCKED;
    if (!intmap_get(&verdicts, (uintptr_t)stack))
        intmap_put(&verdicts, (uintptr_t)stack, is_in_tear_down(stack) ? &yes : &no);
    return intmap_get(&verdicts, (uintptr_t)stack) == &yes;
}

static void deallocate(void *pool, void *pointer)
{
    real_deallocate(pool, host_pointer(stand_in_end((uintptr_t)pointer, is_freeing_temporary())));
}

static bool override(char *base, const void *function, void *replacement)
{
    void **table = (void **)(base + symbols[TABLE].offset);
    for (size_t i = 0; i < symbols[TABLE].size_bytes / sizeof *table; i++)
        if (table[i] == function)
            return library_replace_slot(&table[i], replacement);
    return false;
}

/* XLA starts the driver before it makes a pool. */
ON(driver_started, void)
{
    static atomic_flag is_attached = ATOMIC_FLAG_INIT;
    char *base = plugin_path ? library_base(plugin_path, NULL) : NULL;
    if (!base || atomic_flag_test_and_set(&is_attached))
        return;
    real_allocate = (void *)(base + symbols[ALLOCATE].offset);
    real_deallocate = (void *)(base + symbols[DEALLOCATE].offset);
    name_of = (void *)(base + symbols[NAME].offset);
    if (!override(base, real_deallocate, deallocate) || !override(base, real_allocate, allocate))
        channel_send_note("JAX's pool could not be followed, so its arrays are not told apart; set "
                          "XLA_PYTHON_CLIENT_ALLOCATOR=platform");
}

/* Python calls it before the plugin is loaded. Returns whether its pool can be followed. */
EXPORT int warpsan_follow_xla(const char *path)
{
    if (plugin_path)
        return text_is(plugin_path, path);
    library_find_symbols(path, ".symtab", symbols, COUNT_OF(symbols));
    for (size_t i = 0; i < NEEDED_SYMBOLS; i++)
        if (!symbols[i].offset)
            return false;
    plugin_path = heap_strdup(path);
    return true;
}
