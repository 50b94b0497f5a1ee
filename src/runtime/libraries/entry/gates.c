/* Hands gates out, finds what each leads to at its first call, and passes calls through. */
#include "runtime/libraries/entry/gates.h"

#include "image/closed.h"
#include "runtime/core/tool_choice.h"
#include "runtime/libraries/call.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

/* It never changes once a gate has it. */
typedef struct {
    void *function;
    bool is_checked; /* not if the function turned out not to be the library's */
    binding binding;
} passage;

typedef struct gate {
    door *door;
    gate_target target;
    struct gate *next; /* of the same door */
    _Atomic(const passage *) passage;
} gate;

static gate gates[GATE_COUNT];
static atomic_size_t gate_count;

void *gate_for(door *d, gate_target target)
{
    for (const gate *g = d->gates; g && !target.importer; g = g->next)
        if (g->target.function == target.function && !g->target.importer)
            return stub_address((size_t)(g - gates));
    size_t number = gate_count++;
    if (number >= GATE_COUNT)
        return target.function;
    gate *g = &gates[number];
    g->door = d;
    g->target.function = target.function;
    g->target.importer = target.importer ? heap_strdup(target.importer) : NULL;
    g->target.version = target.version ? heap_strdup(target.version) : NULL;
    g->next = d->gates;
    while (!atomic_compare_exchange_weak(&d->gates, &g->next, g))
        continue;
    return stub_address(number);
}

const char *library_path_at(const void *address)
{
    Dl_info info;
    bool is_known = address && dladdr(address, &info) && info.dli_fname;
    return is_known && gpu_library_name(basename(info.dli_fname)) ? info.dli_fname : NULL;
}

/* Only a handle's own scope, and what the global one has, are the same for us as for the caller. */
void *gate_look_up(void *handle, const char *name, const char *version)
{
    int program_errno = errno;
    imports_redirect();
    bool is_answerable = name && handle != RTLD_NEXT;
    door *d = is_answerable ? door_named(name) : NULL;
    void *unknown = is_answerable && !version ? driver_wrap_unknown_export(handle, name) : NULL;
    void *function = NULL;
    if (d)
        function = version ? dlvsym(handle, name, version) : dlsym(handle, name);
    errno = program_errno;
    return library_path_at(function) ? gate_for(d, (gate_target){function}) : unknown;
}

/* ---- The first call ---- */

/* It serves all releases. */
static bool is_cpu_stand_in(const char *path)
{
    return text_is(basename(path), "libcublas-warpsan.so");
}

/* A function of the program's own by that name comes first, whatever version is asked for. */
static void *find_in_scope(void *scope, const gate *g)
{
    void *any = dlsym(scope, g->door->symbol);
    const char *path = library_path_at(any);
    bool needs_version = g->target.version && path && !is_cpu_stand_in(path);
    return needs_version ? dlvsym(scope, g->door->symbol, g->target.version) : any;
}

/* As the loader would: in the global scope, and then among the importer's dependencies. */
static void *bind_import(const gate *g)
{
    void *function = find_in_scope(RTLD_DEFAULT, g);
    void *importer = function ? NULL : dlopen(g->target.importer, RTLD_LAZY | RTLD_NOLOAD);
    if (importer) {
        function = find_in_scope(importer, g);
        dlclose(importer);
    }
    return function;
}

/* The library is never closed again, so that the gate stays valid. */
static bool bind_door(binding *b, const door *d, const char *path)
{
    b->door = d;
    b->library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (!b->library || !door_read_signature(d, &b->signature))
        return false;
    for (size_t i = 0; i < MAX_HELPERS; i++)
        if (d->library->helpers[i])
            b->helpers[i] = dlsym(b->library, d->library->helpers[i]);
    char query[128];
    snprintf(query, sizeof query, "%.*s_bufferSize", (int)strcspn(d->symbol, "_"), d->symbol);
    b->size_query = dlsym(b->library, query);
    return true;
}

static bool tool_checks_calls(void)
{
    LOCKED;
    return active_tools()->checks_on_host;
}

/* The loader's lock is taken here, so ours is not, and two threads may both do the work. */
static const passage *open_passage(gate *g)
{
    int program_errno = errno;
    passage *p = heap_alloc(sizeof *p);
    void *function = g->target.importer ? bind_import(g) : g->target.function;
    const char *path = library_path_at(function);
    p->function = path ? function : g->target.function;
    p->is_checked = path && tool_checks_calls() && bind_door(&p->binding, g->door, path);
    dlerror(); /* the program must not see that some helper is missing */
    imports_redirect();
    errno = program_errno;
    const passage *earlier = NULL;
    if (atomic_compare_exchange_strong(&g->passage, &earlier, p))
        return p;
    free(p);
    return earlier;
}

/* ---- Each call ---- */

#define EIGHT(array, at)                                                                     \
    (array)[at], (array)[(at) + 1], (array)[(at) + 2], (array)[(at) + 3], (array)[(at) + 4], \
        (array)[(at) + 5], (array)[(at) + 6], (array)[(at) + 7]
#define EIGHT_OF(type) type, type, type, type, type, type, type, type

/* The caller removes the arguments, so a function may be given more than it takes. */
static int64_t forward(void *function, const int64_t words[MAX_PARAMETERS], const double *reals)
{
    int64_t (*any)(EIGHT_OF(int64_t), EIGHT_OF(int64_t), EIGHT_OF(int64_t), EIGHT_OF(int64_t),
                   EIGHT_OF(double)) = function;
    return any(EIGHT(words, 0), EIGHT(words, 8), EIGHT(words, 16), EIGHT(words, 24),
               EIGHT(reals, 0));
}

int64_t gate_pass(size_t gate_number, const argument_registers *registers, const int64_t *stack)
{
    gate *g = &gates[gate_number];
    const passage *p = g->passage;
    p = p ? p : open_passage(g);
    const signature *s = &p->binding.signature;
    size_t count = p->is_checked ? s->parameter_count : MAX_PARAMETERS;
    int64_t words[MAX_PARAMETERS] = {0};
    memcpy(words, registers->words, sizeof registers->words);
    for (size_t i = REGISTER_WORDS; i < count; i++)
        words[i] = stack[i - REGISTER_WORDS];
    if (!p->is_checked || call_current() || is_forked_child())
        return forward(p->function, words, registers->reals);

    int64_t values[MAX_PARAMETERS];
    for (size_t i = 0; i < count; i++)
        values[i] = s->kinds[i] == WORD_INT32 ? (int32_t)words[i] : words[i];
    library_call call = {.binding = &p->binding, .values = values};
    call_begin(&call);
    int64_t result = forward(p->function, words, registers->reals);
    call_end(&call, !(int)result || (int)result == g->door->library->pending_status);
    return result;
}
