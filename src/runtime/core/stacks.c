/* Unwinding costs more than a launch. But a call path that repeats leaves the same return addresses
 * in the same stack slots, and those take only nanoseconds to compare. */
#include "runtime/core/stacks.h"

#include "base/map.h"
#include "runtime/core/driver.h"
#include "runtime/core/python_frames.h"
#include "runtime/core/request.h"

#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
#include <unwind.h>

/* Unoptimised templates put dozens of frames above the user's. Under Python the user's line is the
 * interpreter's to tell, and deeper paths would only repeat less often. */
enum { MAX_FRAMES = 128, MAX_FRAMES_UNDER_PYTHON = 32, REMEMBERED_PATHS = 2048 };

struct host_stack {
    size_t count;
    frame frames[];
};

typedef struct call_path {
    const void *depth;      /* the frame address at which it was taken */
    struct call_path *next; /* at that depth, and last used earlier */
    size_t count;
    uintptr_t addresses[MAX_FRAMES];
    const uintptr_t *slots[MAX_FRAMES]; /* where each address lay */
    const host_stack *stack;
} call_path;

/* A step of a neural network launches along some hundreds of paths. */
typedef struct {
    arena *mem;
    intmap by_depth; /* -> call_path */
    unsigned count;
} path_memory;

static pthread_key_t memory_key;
static arena *store;
static strmap stacks, module_paths;
static intmap python_stacks, python_frames; /* by hash */
static strmap joined_stacks;
static _Atomic(stack_lender *) current_lender;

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
    size_t limit = python_is_present() ? MAX_FRAMES_UNDER_PYTHON : MAX_FRAMES;
    return ++path->count == limit ? _URC_END_OF_STACK : _URC_NO_REASON;
}

/* Never true on a processor that keeps return addresses elsewhere. */
static bool is_still_there(const call_path *path)
{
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

static const host_stack *stack_of_path(const call_path *path)
{
    str key = {(const char *)path->addresses, path->count * sizeof *path->addresses};
    shim_lock();
    const host_stack *known = strmap_get(&stacks, key);
    shim_unlock();
    return known ? known : add_stack(path, key);
}

static void forget_paths(path_memory *memory)
{
    arena_destroy(memory->mem);
    intmap_free(&memory->by_depth);
    *memory = (path_memory){0};
}

static void free_memory(void *memory)
{
    forget_paths(memory);
    free(memory);
}

static void create_key(void)
{
    pthread_key_create(&memory_key, free_memory);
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

static const call_path *recall_path(path_memory *memory, const void *depth)
{
    call_path *first = intmap_get(&memory->by_depth, (uintptr_t)depth), *before = NULL;
    for (call_path *path = first; path; before = path, path = path->next) {
        if (!is_still_there(path))
            continue;
        if (before) {
            before->next = path->next;
            path->next = first;
            intmap_put(&memory->by_depth, (uintptr_t)depth, path);
        }
        return path;
    }
    return NULL;
}

static void remember_path(path_memory *memory, call_path path)
{
    if (memory->count == REMEMBERED_PATHS)
        forget_paths(memory);
    memory->count++;
    path.next = intmap_get(&memory->by_depth, (uintptr_t)path.depth);
    intmap_put(&memory->by_depth, (uintptr_t)path.depth,
               arena_copy(arena_of(&memory->mem), &path, sizeof path));
}

__attribute__((noinline)) static const host_stack *capture_native(void)
{
    const void *depth = __builtin_frame_address(0);
    path_memory *memory = memory_of_thread();
    const call_path *known = recall_path(memory, depth);
    if (known)
        return known->stack;
    call_path path = {depth};
    _Unwind_Backtrace(add_frame, &path);
    path.stack = stack_of_path(&path);
    remember_path(memory, path);
    return path.stack;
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
    uint64_t hash = python_path_hash(), key = hash + (uintptr_t)native;
    if (!hash)
        return native;
    LOCKED;
    host_stack *stack = intmap_get(&python_stacks, key);
    if (!stack) {
        python_path path;
        python_read_path(&path);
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

static void add_frames(host_stack *to, const host_stack *from, bool are_native)
{
    for (const frame *f = from->frames; f < from->frames + from->count; f++)
        if ((f->module != NULL) == are_native)
            to->frames[to->count++] = *f;
}

/* `own` may be NULL. */
static const host_stack *with_borrowed_frames(const host_stack *own)
{
    stack_lender *lender = current_lender;
    const host_stack *parts[] = {own, lender ? lender() : NULL};
    if (!own || !parts[1])
        return own ? own : parts[1];
    LOCKED;
    host_stack *stack = strmap_get(&joined_stacks, (str){(const char *)parts, sizeof parts});
    if (!stack) {
        stack = arena_alloc(store, sizeof *stack + (own->count + parts[1]->count) * sizeof(frame));
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            add_frames(stack, parts[i], true);
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            add_frames(stack, parts[i], false);
        str key = {arena_copy(store, parts, sizeof parts), sizeof parts};
        strmap_put(store, &joined_stacks, key, stack);
    }
    return stack;
}

void stacks_borrow_from(stack_lender *lender)
{
    current_lender = lender;
}

const host_stack *stack_capture(void)
{
    return with_borrowed_frames(with_python_frames(capture_native()));
}

/* The path starts with the interrupted instruction, and takes no frame until that one has passed.
 */
static _Unwind_Reason_Code add_interrupted_frame(struct _Unwind_Context *unwinder, void *context)
{
    call_path *path = context;
    if (path->count)
        return add_frame(unwinder, path);
    path->count = _Unwind_GetIP(unwinder) + 1 == path->addresses[0];
    return _URC_NO_REASON;
}

const host_stack *stack_capture_from(uintptr_t instruction)
{
    /* A frame holds a return address, whose line is that of the byte before it. */
    call_path path = {.addresses = {instruction + 1}};
    _Unwind_Backtrace(add_interrupted_frame, &path);
    path.count = MAX(path.count, 1);
    return with_borrowed_frames(with_python_frames(stack_of_path(&path)));
}

const host_stack *stack_of_call(uintptr_t return_address)
{
    return stack_of_path(&(call_path){.count = 1, .addresses = {return_address}});
}

const host_stack *stack_capture_briefly(void)
{
    return with_borrowed_frames(python_is_present() ? with_python_frames(NULL) : capture_native());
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
