/* Works out what a finding means to the user. */
#include "report/diagnosis.h"

#include "report/demangle.h"
#include "report/user_code.h"

const char *finding_kind_name(finding_kind kind)
{
    static const char *const names[] = {
#define X(id, name) name,
        FINDING_KINDS(X)
#undef X
    };
    return names[kind];
}

const char *access_kind_name(access_kind access)
{
    static const char *const names[] = {
        [ACCESS_READ] = "read",
        [ACCESS_WRITE] = "write",
        [ACCESS_ATOMIC] = "atomic",
        [ACCESS_FREE] = "free",
    };
    return names[access];
}

static void place_access(diagnosis *d)
{
    const finding *f = &d->finding;
    d->is_located = f->access == ACCESS_FREE || (f->access != ACCESS_NONE && f->size_bytes);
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

/* Device code can allocate and free too, and its frames arrive with their lines. */
static frames user_frames(symbols *names, frames stack)
{
    if (stack.count && !stack.at[0].module && !stack.at[0].function)
        return user_device_frames(names->mem, stack);
    return user_host_frames(names->mem, symbols_resolve(names, stack), NULL);
}

static void name_code(symbols *names, const finding *f, diagnosis *d)
{
    arena *mem = names->mem;
    frames host = symbols_resolve(names, f->host);
    d->finding.host = user_host_frames(mem, host, f->kernel);
    d->finding.source = user_device_frames(mem, f->source);
    d->finding.object.allocated = user_frames(names, f->object.allocated);
    d->finding.object.freed = user_frames(names, f->object.freed);
    d->finding.kernel = f->kernel ? demangle(mem, f->kernel) : NULL;
    d->finding.function = f->function ? demangle(mem, f->function) : NULL;
    d->brief_kernel = f->kernel ? demangle_briefly(mem, f->kernel) : NULL;
    d->brief_function = f->function ? demangle_briefly(mem, f->function) : NULL;
    if (f->object.name && strstr(f->object.name, "_Z"))
        d->finding.object.name = demangle_bare(mem, f->object.name);
    const char *call = f->api ? user_runtime_call(mem, host) : NULL;
    d->call = call ? call : f->api;
}

static const frame *innermost(frames stack)
{
    return stack.count ? stack.at : NULL;
}

static bool lacks_lines(frames stack)
{
    return stack.count && !stack.at[0].file;
}

diagnosis diagnose(symbols *names, const finding *f, uint32_t process)
{
    diagnosis d = {.finding = *f, .symbol = f->kernel, .process = process};
    finding *named = &d.finding;
    name_code(names, f, &d);
    place_access(&d);

    bool has_source = f->source.count && f->source.at[0].file;
    d.lacks_device_lines = f->kernel && !has_source && !f->is_inferred && f->access != ACCESS_NONE;
    d.lacks_host_lines = lacks_lines(named->host) || lacks_lines(named->object.allocated) ||
                         lacks_lines(named->object.freed);
    if (f->kind == KIND_LEAK)
        d.user_frame = innermost(named->object.allocated);
    if (!d.user_frame && !d.lacks_device_lines)
        d.user_frame = innermost(named->source.count ? named->source : named->host);
    if (!d.user_frame && f->is_inferred)
        d.user_frame = innermost(named->object.allocated);
    if (has_source && !named->source.count)
        named->source = (frames){f->source.at, 1};
    return d;
}
