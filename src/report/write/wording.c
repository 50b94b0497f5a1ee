/* The sentences of a report. Headlines follow compute-sanitizer's, by which CTest sorts defects. */
#include "report/write/wording.h"

#include "base/str.h"
#include "report/diagnose/demangle.h"

#include <inttypes.h>
#include <stdio.h>

enum { NULL_PAGE_BYTES = 4096 };

const char *word_count(arena *mem, uint64_t n, const char *noun)
{
    return arena_printf(mem, "%s %s%s", grouped(n).text, noun, n == 1 ? "" : "s");
}

static const char *article_for(uint64_t n)
{
    digits_text number = grouped(n);
    long lead = strtol(number.text, NULL, 10);
    return number.text[0] == '8' || lead == 11 || lead == 18 ? "an" : "a";
}

const char *word_frame(arena *mem, const frame *f, const char *joint)
{
    if (f->function && (f->file || !f->module))
        return arena_printf(mem, "%s %s %s:%u", f->function, joint, f->file ? f->file : "?",
                            f->line);
    if (f->file)
        return arena_printf(mem, "%s:%u", f->file, f->line);
    const char *address = arena_printf(mem, "%s+0x%" PRIx64, basename(f->module), f->offset);
    return f->function ? arena_printf(mem, "%s (%s)", f->function, address) : address;
}

const char *word_instruction(arena *mem, const char *kernel, const finding *f)
{
    return f->instruction ? arena_printf(mem, "%s+0x%x", kernel, f->instruction - 1) : kernel;
}

const char *word_routes(arena *mem, uint64_t proved, uint64_t checked, uint64_t guarded,
                        uint64_t library)
{
    const char *routes =
        arena_printf(mem, "%" PRIu64 " proved, %" PRIu64 " checked, %" PRIu64 " guarded", proved,
                     checked, guarded);
    return library ? arena_printf(mem, "%s, %" PRIu64 " library", routes, library) : routes;
}

/* "__global__ write of size 4 bytes", "cudaMemcpy read of size 4004 bytes" */
static const char *access_of(arena *mem, const diagnosis *d)
{
    const finding *f = &d->finding;
    const char *access = f->access == ACCESS_NONE ? "access" : access_kind_name(f->access);
    if (d->call && !f->kernel)
        access = arena_printf(mem, "%s %s", d->call, access);
    else if (f->space)
        access = arena_printf(mem, "__%s__ %s", f->space, access);
    if (!d->is_located)
        return access;
    /* A run keeps compute-sanitizer's "1 bytes". */
    const char *unit = d->witness && f->size_bytes == 1 ? "byte" : "bytes";
    return arena_printf(mem, "%s of size %" PRIu64 " %s", access, f->size_bytes, unit);
}

static const char *race_of(arena *mem, const diagnosis *d)
{
    const other_place *other = &d->finding.other;
    const char *second = other->access == ACCESS_NONE ? "access" : access_kind_name(other->access);
    return arena_printf(mem, "Error: Race reported between %s and %s", access_of(mem, d), second);
}

static const char *uninitialised_read_of(arena *mem, const finding *f)
{
    const char *size =
        f->size_bytes ? arena_printf(mem, " of size %" PRIu64 " bytes", f->size_bytes) : "";
    return arena_printf(mem, "Uninitialized __%s__ memory read%s", f->space ? f->space : "global",
                        size);
}

const char *word_fault(arena *mem, const diagnosis *d)
{
    const finding *f = &d->finding;
    const char *kind = finding_kind_name(f->kind);
    if (f->access == ACCESS_FREE || f->kind == KIND_INVALID_FREE || f->kind == KIND_DOUBLE_FREE)
        return arena_printf(mem, "Malloc/Free error encountered: %s", kind);
    if (f->kind == KIND_UNINITIALISED_READ)
        return arena_printf(mem, "%s: %s", uninitialised_read_of(mem, f), kind);
    if (f->kind == KIND_DATA_RACE)
        return arena_printf(mem, "%s: %s", race_of(mem, d), kind);
    if (f->kind == KIND_BARRIER_MISUSE)
        return arena_printf(mem, "Barrier error detected: %s", kind);
    return arena_printf(mem, "Invalid %s: %s", access_of(mem, d), kind);
}

const char *word_headline(arena *mem, const diagnosis *d)
{
    const finding *f = &d->finding;
    const char *kind = finding_kind_name(f->kind);
    if (f->kind == KIND_LEAK)
        return arena_printf(mem, "Leaked %s bytes at 0x%" PRIx64,
                            grouped(f->object.size_bytes).text, f->object.base);
    if (f->kind == KIND_API_ERROR)
        return arena_printf(mem, "Program hit %s (error %u) due to \"%s\" on CUDA API call to %s.",
                            f->error.name, f->error.code, f->error.meaning, d->call);
    if (f->kind == KIND_DEVICE_FAULT && f->access == ACCESS_NONE)
        return arena_printf(mem, "Kernel stopped by the device: %s", kind);
    if (f->doubtful && d->witness && d->witness->missing_check)
        return arena_printf(mem, "note: %s %s for arguments that the operator does not refuse",
                            kind, access_kind_name(f->access));
    if (f->doubtful && d->witness)
        return arena_printf(mem,
                            "note: %s %s for an extreme value of an input that has no tested limit",
                            kind, access_kind_name(f->access));
    if (f->doubtful)
        return arena_printf(mem, "note: doubtful %s: possibly %s", access_of(mem, d), kind);
    return word_fault(mem, d);
}

static const char *thread_of(arena *mem, const uint32_t thread[3], const uint32_t block[3])
{
    return arena_printf(mem, "thread (%u,%u,%u) in block (%u,%u,%u)", thread[0], thread[1],
                        thread[2], block[0], block[1], block[2]);
}

const char *word_other_place(arena *mem, const finding *f)
{
    const other_place *other = &f->other;
    const char *text = "loaded";
    const char *who = other->has_thread ? thread_of(mem, other->thread, other->block) : NULL;
    if (f->kind == KIND_BARRIER_MISUSE)
        return arena_printf(mem, "while %s is", who ? who : "another thread");
    if (f->kind == KIND_DATA_RACE)
        text =
            arena_printf(mem, "and the %s",
                         other->access == ACCESS_NONE ? "access" : access_kind_name(other->access));
    if (f->kind == KIND_DATA_RACE && other->size_bytes)
        text = arena_printf(mem, "%s of %s", text, word_count(mem, other->size_bytes, "byte"));
    if (who)
        text = arena_printf(mem, "%s by %s", text, who);
    return other->kernel ? arena_printf(mem, "%s of %s", text, demangle_briefly(mem, other->kernel))
                         : text;
}

const char *word_other_line(arena *mem, const finding *f)
{
    const char *what = word_other_place(mem, f);
    if (f->other.source.count)
        return arena_printf(mem, "%s at %s", what, word_frame(mem, f->other.source.at, "in"));
    return f->kind == KIND_BARRIER_MISUSE ? arena_printf(mem, "%s at another", what) : what;
}

/* This and its siblings yield NULL if there is nothing to say. */
static const char *culprit_of(arena *mem, const diagnosis *d)
{
    const finding *f = &d->finding;
    const char *who = f->count > 1 ? "once" : NULL;
    if (d->has_thread)
        who = arena_printf(mem, "by %s", thread_of(mem, f->thread, f->block));
    else if (d->call && !f->kernel && f->kind != KIND_API_ERROR)
        who = arena_printf(mem, "by a call to %s", d->call);
    if (f->count <= 1)
        return who;
    return arena_printf(mem, "%s, and %s", who, word_count(mem, f->count - 1, "more time"));
}

const char *word_ranks(arena *mem, const ledger_entry *entry)
{
    const uint32_t *ranks = entry->ranks.at;
    size_t count = entry->ranks.count;
    if (count <= 1)
        return count ? arena_printf(mem, "on rank %u", *ranks) : NULL;
    strbuf list = {0};
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && ranks[last + 1] == ranks[last] + 1)
            last++;
        strbuf_printf(&list, "%s%u", first ? ", " : "", ranks[first]);
        if (last > first)
            strbuf_printf(&list, "-%u", ranks[last]);
    }
    if (entry->origin.has_rank)
        strbuf_printf(&list, "; shown for rank %u", entry->origin.rank);
    const char *text = arena_printf(mem, "on ranks %s", list.at);
    strbuf_free(&list);
    return text;
}

static const char *misalignment_of(arena *mem, const finding *f)
{
    if (f->kind != KIND_MISALIGNED)
        return NULL;
    return arena_printf(mem, "address 0x%" PRIx64 " is aligned to only %s", f->address,
                        word_count(mem, f->address & -f->address, "byte"));
}

static bool is_through_null(const diagnosis *d)
{
    const finding *f = &d->finding;
    return d->is_located && f->address < NULL_PAGE_BYTES &&
           (!f->space || text_is(f->space, "global"));
}

static const char *stray_address_of(arena *mem, const diagnosis *d)
{
    const finding *f = &d->finding;
    if (!d->is_located || f->kind == KIND_MISALIGNED || f->kind == KIND_USE_AFTER_SCOPE)
        return NULL;
    if (f->kind == KIND_DATA_RACE || f->kind == KIND_UNINITIALISED_READ)
        return f->address ? arena_printf(mem, "at address 0x%" PRIx64, f->address) : NULL;
    return arena_printf(mem, "address 0x%" PRIx64 " is %s", f->address,
                        is_through_null(d) ? "that of a null pointer" : "in no known object");
}

/* "a 4,000-byte buffer, passed as argument 4", "the 128-byte __shared__ variable 'tile'" */
static const char *object_of(arena *mem, const finding_object *object, finding_kind kind)
{
    const char *state = "";
    if (kind == KIND_USE_AFTER_FREE || kind == KIND_DOUBLE_FREE || object->freed.count)
        state = " that was freed";
    else if (kind == KIND_USE_AFTER_SCOPE)
        state = " whose scope has ended";
    const char *role =
        object->argument ? arena_printf(mem, ", passed as argument %u", object->argument) : "";
    if (object->kind == OBJECT_TEXTURE || object->kind == OBJECT_SURFACE)
        return arena_printf(mem, "a %s%s%s", object_kind_noun(object->kind), state, role);
    const char *article = object->name ? "the" : article_for(object->size_bytes);
    const char *name = object->name ? arena_printf(mem, " '%s'", object->name) : "";
    return arena_printf(mem, "%s %s-byte %s%s%s%s", article, grouped(object->size_bytes).text,
                        object_kind_noun(object->kind), name, state, role);
}

static const char *distance_of(arena *mem, const diagnosis *d)
{
    const char *distance = word_count(mem, d->distance_bytes, "byte");
    switch (d->place) {
    case PLACE_BEFORE:
        return arena_printf(mem, "%s before the start of", distance);
    case PLACE_AFTER:
        return arena_printf(mem, "%s after the end of", distance);
    case PLACE_ACROSS_END:
        return arena_printf(mem, "starts at offset %s, and runs %s past the end of",
                            grouped(d->finding.address - d->finding.object.base).text, distance);
    case PLACE_INSIDE:
        return d->distance_bytes ? arena_printf(mem, "%s inside", distance) : "at the start of";
    default:
        return "in";
    }
}

static const char *place_of(arena *mem, const diagnosis *d)
{
    const finding *f = &d->finding;
    if (f->object.kind == OBJECT_NONE)
        return stray_address_of(mem, d);
    return arena_printf(mem, "%s %s", distance_of(mem, d), object_of(mem, &f->object, f->kind));
}

static const char *leak_of(arena *mem, const diagnosis *d)
{
    const finding *f = &d->finding;
    const char *first = arena_printf(mem, "%s, never freed", object_of(mem, &f->object, f->kind));
    if (f->count <= 1)
        return first;
    return arena_printf(mem, "%s, and %s more: %s in all", first, grouped(f->count - 1).text,
                        word_count(mem, d->leaked_bytes, "byte"));
}

static const char *buffer_of(arena *mem, const finding_object *buffer)
{
    const char *given = arena_printf(mem, "given %s", object_of(mem, buffer, KIND_DEVICE_FAULT));
    if (!buffer->allocated.count)
        return given;
    return arena_printf(mem, "%s, allocated in %s", given,
                        word_frame(mem, buffer->allocated.at, "at"));
}

static const char *operator_of(arena *mem, torch_operator torch)
{
    if (!torch.backward_node)
        return torch.name ? arena_printf(mem, "in PyTorch's operator %s", torch.name) : NULL;
    if (!torch.name)
        return arena_printf(mem, "in PyTorch's backward step %s", torch.backward_node);
    return arena_printf(mem, "in PyTorch's operator %s, for the backward step %s", torch.name,
                        torch.backward_node);
}

static void add(arena *mem, sentences *list, const char *sentence)
{
    if (sentence)
        VEC_PUSH(mem, *list, sentence);
}

sentences word_facts(arena *mem, const ledger_entry *entry)
{
    const diagnosis *d = &entry->diagnosis;
    const finding *f = &d->finding;
    sentences facts = {0};
    if (d->witness) {
        add(mem, &facts, f->detail);
        add(mem, &facts, d->witness->overflows ? "after an integer overflow" : NULL);
        add(mem, &facts,
            d->witness->object ? arena_printf(mem, "in %s", d->witness->object) : NULL);
        return facts;
    }
    for (size_t i = 0; i < f->suspect_count; i++)
        add(mem, &facts, arena_printf(mem, "or at %s", demangle_briefly(mem, f->suspects[i])));
    add(mem, &facts, f->kind == KIND_LEAK ? leak_of(mem, d) : culprit_of(mem, d));
    add(mem, &facts, word_ranks(mem, entry));
    add(mem, &facts, misalignment_of(mem, f));
    add(mem, &facts, f->kind == KIND_LEAK ? NULL : place_of(mem, d));
    for (size_t i = 0; i < f->buffer_count; i++)
        add(mem, &facts, buffer_of(mem, &f->buffers[i]));
    add(mem, &facts, f->detail);
    add(mem, &facts, operator_of(mem, d->torch));
    return facts;
}

static const char *command_line_of(arena *mem, const witness *w)
{
    static const char *const outcomes[] = {
        [CONFIRM_NOT_TRIED] = "",
        [CONFIRM_YES] = " (confirmed by a run)",
        [CONFIRM_NO] = " (a run did not confirm it)",
    };
    const char *arguments = w->arguments.count ? "the arguments:" : "no arguments";
    VEC_EACH (argument, w->arguments)
        arguments = arena_printf(mem, "%s %s", arguments, *argument);
    return arena_printf(mem, "run it with %s%s", arguments, outcomes[w->confirmed]);
}

sentences word_hints(arena *mem, const diagnosis *d)
{
    sentences hints = {0};
    add(mem, &hints, d->finding.remedy);
    if (d->torch.name && is_through_null(d) && !d->finding.other.is_known)
        add(mem, &hints, "a tensor has a null pointer once its storage is resized to nothing");
    if (d->lacks_device_lines && !d->torch.name) /* users do not build PyTorch */
        add(mem, &hints, "build with -lineinfo to see the kernel's source line");
    if (d->lacks_host_lines)
        add(mem, &hints, "build with -g to see the host's source lines");
    if (d->witness && d->witness->is_command_line)
        add(mem, &hints, command_line_of(mem, d->witness));
    return hints;
}

const char *word_tools(arena *mem, tool_mask tools)
{
    const char *names = NULL;
    for (tool_id id = 0; has_added_tool(tools) && id < TOOL_COUNT; id++)
        if (tool_mask_has(tools, id))
            names = names ? arena_printf(mem, "%s, %s", names, tool_name(id)) : tool_name(id);
    return names;
}

sentences word_gaps(arena *mem, const run_outcome *outcome)
{
    sentences gaps = {0};
    if (outcome->partial)
        add(mem, &gaps,
            arena_printf(mem, "in %" PRIu64 " of the checked, some accesses went unchecked",
                         outcome->partial));
    if (outcome->skipped)
        add(mem, &gaps,
            arena_printf(mem, "and %" PRIu64 " that the filters left unchecked", outcome->skipped));
    return gaps;
}
