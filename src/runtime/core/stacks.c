/* Unwinding costs more than a launch. But a call path that repeats leaves the same return addresses
 * in the same stack slots, and those take only nanoseconds to compare. */
#include "runtime/core/stacks.h"

#include "base/map.h"
#include "runtime/core/driver.h"
#include "runtime/core/python_frames.h"

#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
#include <unwind.h>

enum { MAX_FRAMES = 32, REMEMBERED_PATHS = 64 };

struct host_stack {
    size_t count;
    frame frames[];
};

typedef struct {
    const void *depth; /* the frame address at which it was taken */
    size_t count;
    uintptr_t addresses[MAX_FRAMES];
    const uintptr_t *slots[MAX_FRAMES]; /* where each address lay */
    const host_stack *stack;
} call_path;

typedef struct {
    call_path paths[REMEMBERED_PATHS];
    unsigned made;
} path_memory;

static pthread_key_t memory_key;
static arena *store;
static strmap stacks, module_paths;
static intmap python_stacks, python_frames; /* by hash */

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *unwinder, void *context)
{
    call_path *path = context;
    uintptr_t address = _Unwind_GetIP(unwinder), callee_frame = _Unwind_GetCFA(unwinder);
    if (!address)
        return _URC_END_OF_STACK;
    if (callee_frame <= (uintptr_t)path->depth)
        return _URC_NO_REASON;
    path->addresses[path->count] = address;
    path->slots[path->count] = (const uintptr_t *)callee_frame - 1; /* NOLINT: a stack address */
    return ++path->count == MAX_FRAMES ? _URC_END_OF_STACK : _URC_NO_REASON;
}

/* Never true on a processor that keeps return addresses elsewhere. */
static bool is_still_there(const call_path *path, const void *depth)
{
    if (path->depth != depth)
        return false;
    for (size_t i = 0; i < path->count; i++)
        if (*path->slots[i] != path->addresses[i])
            return false;
    return true;
}

typedef struct {
    const call_path *path;
    char *modules[MAX_FRAMES];
    uint64_t offsets[MAX_FRAMES];
} located_path;

static int locate_in_module(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)size;
    located_path *located = context;
    for (const ElfW(Phdr) *p = module->dlpi_phdr; p < module->dlpi_phdr + module->dlpi_phnum; p++) {
        for (size_t i = 0; p->p_type == PT_LOAD && i < located->path->count; i++) {
            uint64_t offset = located->path->addresses[i] - module->dlpi_addr;
            if (offset - p->p_vaddr >= p->p_memsz || located->modules[i])
                continue;
            located->modules[i] =
                heap_strdup(*module->dlpi_name ? module->dlpi_name : "/proc/self/exe");
            located->offsets[i] = offset;
        }
    }
    return 0;
}

char *module_path_at(const void *address)
{
    call_path path = {.count = 1, .addresses = {(uintptr_t)address}};
    located_path located = {&path};
    dl_iterate_phdr(locate_in_module, &located);
    return located.modules[0];
}

static const char *absolute_path(const char *name)
{
    char *path = strmap_get(&module_paths, str_of(name));
    if (!path) {
        path = realpath(name, NULL);
        path = path ? path : heap_strdup(name);
        strmap_put(store, &module_paths, str_of(arena_printf(store, "%s", name)), path);
    }
    return path;
}

/* Modules are looked up now, since a library may be unloaded before a report needs its name. */
static const host_stack *add_stack(const call_path *path, str key)
{
    located_path located = {path};
    dl_iterate_phdr(locate_in_module, &located);
    LOCKED;
    store = store ? store : arena_create();
    host_stack *stack = arena_alloc(store, sizeof *stack + path->count * sizeof(frame));
    for (size_t i = 0; i < path->count; i++) {
        if (located.modules[i])
            stack->frames[stack->count++] =
                (frame){absolute_path(located.modules[i]), located.offsets[i]};
        free(located.modules[i]);
    }
    strmap_put(store, &stacks, (str){arena_copy(store, key.at, key.length), key.length}, stack);
    return stack;
}

static void create_key(void)
{
    pthread_key_create(&memory_key, free);
}

static path_memory *memory_of_thread(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_key);
    path_memory *memory = pthread_getspecific(memory_key);
    if (!memory)
        pthread_setspecific(memory_key, memory = heap_alloc(sizeof *memory));
    return memory;
}

__attribute__((noinline)) static const host_stack *capture_native(void)
{
    const void *depth = __builtin_frame_address(0);
    path_memory *memory = memory_of_thread();
    for (unsigned i = 0; i < MIN(memory->made, REMEMBERED_PATHS); i++)
        if (is_still_there(&memory->paths[i], depth))
            return memory->paths[i].stack;
    call_path *path = &memory->paths[memory->made++ % REMEMBERED_PATHS];
    *path = (call_path){depth};
    _Unwind_Backtrace(add_frame, path);
    str key = {(const char *)path->addresses, path->count * sizeof *path->addresses};
    shim_lock();
    path->stack = strmap_get(&stacks, key);
    shim_unlock();
    return path->stack ? path->stack : (path->stack = add_stack(path, key));
}

/* Many stacks share a frame's texts. */
static frame stored_python_frame(python_call call)
{
    const frame *known = intmap_get(&python_frames, call.hash);
    if (!known) {
        frame described = python_describe(store, call);
        frame *copy = arena_copy(store, &described, sizeof described);
        intmap_put(&python_frames, call.hash, copy);
        known = copy;
    }
    return *known;
}

/* `native` may be NULL. */
static const host_stack *with_python_frames(const host_stack *native)
{
    python_path path;
    python_read_path(&path);
    if (!path.count)
        return native;
    uint64_t key = path.hash + (uintptr_t)native;
    LOCKED;
    host_stack *stack = intmap_get(&python_stacks, key);
    if (!stack) {
        size_t native_count = native ? native->count : 0;
        store = store ? store : arena_create();
        stack = arena_alloc(store, sizeof *stack + (native_count + path.count) * sizeof(frame));
        for (size_t i = 0; i < native_count; i++)
            stack->frames[stack->count++] = native->frames[i];
        for (size_t i = 0; i < path.count; i++)
            stack->frames[stack->count++] = stored_python_frame(path.calls[i]);
        intmap_put(&python_stacks, key, stack);
    }
    return stack;
}

const host_stack *stack_capture(void)
{
    return with_python_frames(capture_native());
}

const host_stack *stack_capture_briefly(void)
{
    return python_is_present() ? with_python_frames(NULL) : capture_native();
}

bool stack_passes_through(const host_stack *stack, const char *suffix)
{
    for (const frame *f = stack->frames; f < stack->frames + stack->count; f++)
        if (f->file && strlen(f->file) >= strlen(suffix) &&
            text_is(f->file + strlen(f->file) - strlen(suffix), suffix))
            return true;
    return false;
}

frames stack_frames(arena *mem, const host_stack *stack)
{
    if (!stack || !stack->count)
        return (frames){0};
    return (frames){arena_copy(mem, stack->frames, stack->count * sizeof(frame)), stack->count};
}
