/* Works out what a finding means to the user. */
#include "report/diagnose/diagnosis.h"

#include "report/diagnose/demangle.h"
#include "report/diagnose/user_code.h"

static const char *const finding_names[] = {
#define X(id, name) name,
    FINDING_KINDS(X)
#undef X
};

static const char *const access_names[] = {
    [ACCESS_READ] = "read",
    [ACCESS_WRITE] = "write",
    [ACCESS_ATOMIC] = "atomic",
    [ACCESS_FREE] = "free",
};

static const char *const object_names[] = {
#define X(id, name, noun) name,
    OBJECT_KINDS(X)
#undef X
};

const char *finding_kind_name(finding_kind kind)
{
    return finding_names[kind];
}

const char *access_kind_name(access_kind access)
{
    return access_names[access];
}

const char *object_kind_name(object_kind kind)
{
    return object_names[kind];
}

const char *object_kind_noun(object_kind kind)
{
    static const char *const nouns[] = {
#define X(id, name, noun) noun,
        OBJECT_KINDS(X)
#undef X
    };
    return nouns[kind];
}

/* 0 if the name is not there. */
static size_t index_of(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 1; name && i < count; i++)
        if (text_is(names[i], name))
            return i;
    return 0;
}

bool finding_kind_named(const char *name, finding_kind *out)
{
    *out = index_of(name, finding_names, COUNT_OF(finding_names));
    return text_is(finding_names[*out], name);
}

access_kind access_kind_named(const char *name)
{
    return index_of(name, access_names, COUNT_OF(access_names));
}

object_kind object_kind_named(const char *name)
{
    return index_of(name, object_names, COUNT_OF(object_names));
}

static void place_access(diagnosis *d)
{
    const finding *f = &d->finding;
    d->is_located = f->access == ACCESS_FREE || (f->access != ACCESS_NONE && f->size_bytes);
    d->has_thread = (d->is_located || f->site || f->kind == KIND_BARRIER_MISUSE) && f->kernel &&
                    !f->is_inferred;
    if (f->object.kind == OBJECT_NONE || !d->is_located)
        return;
    uint64_t offset = f->address - f->object.base, size_bytes = f->object.size_bytes;
    if ((int64_t)offset < 0) {
        d->place = PLACE_BEFORE;
        d->distance_bytes = -offset;
    } else if (offset >= size_bytes) {
        d->place = PLACE_AFTER;
        d->distance_bytes = offset - size_bytes;
    } else if (f->access != ACCESS_FREE && f->size_bytes > size_bytes - offset) {
        d->place = PLACE_ACROSS_END;
        d->distance_bytes = f->size_bytes - (size_bytes - offset);
    } else {
        d->place = PLACE_INSIDE;
        d->distance_bytes = offset;
    }
}

static const frame *innermost(frames stack)
{
    return stack.count ? stack.at : NULL;
}

static bool lacks_lines(frames stack)
{
    return stack.count && !stack.at[0].file;
}

static void choose_user_frame(diagnosis *d, frames source)
{
    finding *f = &d->finding;
    bool has_source = source.count && source.at[0].file;
    d->lacks_device_lines = f->kernel && !has_source && !f->is_inferred &&
                            (f->access != ACCESS_NONE || f->kind == KIND_BARRIER_MISUSE);
    d->lacks_host_lines =
        lacks_lines(f->host) || lacks_lines(f->object.allocated) || lacks_lines(f->object.freed);
    if (f->kind == KIND_LEAK)
        d->user_frame = innermost(f->object.allocated);
    if (!d->user_frame)
        d->user_frame = innermost(f->source.count ? f->source : f->host);
    if (!d->user_frame && f->is_inferred)
        d->user_frame = innermost(f->object.allocated);
    if (has_source && !f->source.count)
        f->source = (frames){source.at, 1};
}

/* Only those stacks that tell one site from another; see ledger.c. */
static frames site_stack(const finding *f)
{
    if (f->kind == KIND_LEAK || (f->is_inferred && !f->host.count))
        return f->object.allocated;
    return f->kernel && !f->is_inferred ? f->source : f->host;
}

static void name_other_place(arena *mem, diagnosis *d)
{
    other_place *other = &d->finding.other;
    d->whole_other = other->source;
    other->source = user_device_frames(mem, other->source);
    if (!other->source.count && d->whole_other.count)
        other->source = (frames){d->whole_other.at, 1};
}

diagnosis diagnosis_mirrored(const diagnosis *d)
{
    const other_place *other = &d->finding.other;
    diagnosis mirrored = *d;
    mirrored.finding.access = other->access;
    mirrored.finding.size_bytes = other->size_bytes;
    mirrored.finding.source = other->source;
    mirrored.whole_site = d->whole_other;
    if (other->kernel) {
        mirrored.symbol = other->kernel;
        mirrored.function_symbol = NULL;
        mirrored.whole_host = other->host;
    }
    mirrored.user_frame = innermost(other->source.count ? other->source : other->host);
    mirrored.library_frame = NULL;
    return mirrored;
}

diagnosis diagnose_named(arena *mem, const finding *f)
{
    diagnosis d = {*f,     f->kernel,     f->function,
                   f->api, site_stack(f), f->kind == KIND_LEAK ? f->object.allocated : f->host};
    d.finding.source = user_device_frames(mem, f->source);
    d.finding.kernel = f->kernel ? demangle(mem, f->kernel) : NULL;
    d.finding.function = f->function ? demangle(mem, f->function) : NULL;
    name_other_place(mem, &d);
    place_access(&d);
    choose_user_frame(&d, f->source);
    d.library_frame = user_library_frame(mem, d.whole_site);
    return d;
}

/* Device code can allocate and free too, and its frames arrive with their lines. */
static bool is_device_stack(frames stack)
{
    return stack.count && !stack.at[0].module && !stack.at[0].function;
}

static frames resolve(symbols *names, frames stack)
{
    return is_device_stack(stack) ? stack : symbols_resolve(names, stack);
}

static frames user_frames(symbols *names, frames stack)
{
    if (is_device_stack(stack))
        return user_device_frames(names->mem, stack);
    return user_host_frames(names->mem, symbols_resolve(names, stack), NULL);
}

static finding_object name_object(symbols *names, finding_object object)
{
    object.allocated = user_frames(names, object.allocated);
    object.freed = user_frames(names, object.freed);
    if (object.name && strstr(object.name, "_Z"))
        object.name = demangle_bare(names->mem, object.name);
    return object;
}

diagnosis diagnose(symbols *names, const finding *f)
{
    arena *mem = names->mem;
    finding whole = *f, named = *f;
    whole.host = resolve(names, f->host);
    whole.object.allocated = resolve(names, f->object.allocated);
    named.host = user_host_frames(mem, whole.host, f->kernel);
    named.other.host = user_host_frames(mem, resolve(names, f->other.host), f->other.kernel);
    named.object = name_object(names, f->object);
    named.buffers = ARENA_ARRAY(mem, finding_object, f->buffer_count + 1);
    for (size_t i = 0; i < f->buffer_count; i++)
        named.buffers[i] = name_object(names, f->buffers[i]);

    diagnosis d = diagnose_named(mem, &named);
    d.whole_site = site_stack(&whole);
    d.library_frame = user_library_frame(mem, d.whole_site);
    d.whole_host = f->kind == KIND_LEAK ? whole.object.allocated : whole.host;
    d.torch = torch_operator_of(mem, whole.host);
    const char *runtime_call = f->api ? user_runtime_call(mem, whole.host) : NULL;
    if (runtime_call)
        d.call = runtime_call;
    if (runtime_call && f->error.runtime_name)
        d.finding.error.name = f->error.runtime_name;
    return d;
}
