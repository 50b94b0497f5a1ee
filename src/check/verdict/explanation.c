/* Turns verdicts into places, names and sentences. */
#include "check/verdict/explanation.h"

#include "base/file.h"
#include "front/ir.h"
#include "report/diagnose/demangle.h"

enum { FRAMES_MAX = 5 };

static const char silencer[] = "warpsan: ignore";

static const char *digits(arena *mem, wide n)
{
    return arena_printf(mem, "%s", wide_format(n).text);
}

static frame frame_of(arena *mem, const site *s)
{
    LLVMValueRef function = LLVMGetBasicBlockParent(LLVMGetInstructionParent(s->instruction));
    ir_place place = ir_place_of(mem, s->instruction);
    if (!place.line)
        place = ir_place_of(mem, function);
    return (frame){.function = demangle_qualified(mem, ir_name(function)), place.file, place.line};
}

/* The user's frames from `s` outwards, as far as `end`. */
static frames frames_of(arena *mem, const site *s, const site *end)
{
    frames all = {ARENA_ARRAY(mem, frame, FRAMES_MAX)};
    for (; s && all.count < FRAMES_MAX; s = s->caller) {
        if (end && s->instruction == end->instruction)
            break;
        if (s->in_user_code)
            all.at[all.count++] = frame_of(mem, s);
    }
    return all;
}

typedef VEC(const char *) source_lines;

/* None if the file cannot be read. */
static source_lines *read_lines(arena *mem, const char *file)
{
    source_lines *lines = ARENA_NEW(mem, source_lines);
    str text;
    diag ignored;
    if (file_read_text(mem, file, &text, &ignored) != ST_OK)
        return lines;
    /* As clang counts them: a carriage return alone ends a line too. */
    for (const char *at = text.at; *at;) {
        size_t length = strcspn(at, "\r\n");
        VEC_PUSH(mem, *lines, arena_strndup(mem, at, length));
        at += length;
        at += text_starts_with(at, "\r\n") ? 2 : *at != 0;
    }
    return lines;
}

/* `files` holds the lines of each file that has been read. */
static const char *line_of(arena *mem, strmap *files, const frame *f, unsigned line)
{
    if (!f->file || !line)
        return NULL;
    source_lines *lines = strmap_get(files, str_of(f->file));
    if (!lines) {
        lines = read_lines(mem, f->file);
        strmap_put(mem, files, str_of(f->file), lines);
    }
    return line <= lines->count ? lines->at[line - 1] : NULL;
}

/* By a comment on its line, or on a line of its own just above. */
static bool is_silenced(arena *mem, strmap *files, const frame *f)
{
    const char *line = line_of(mem, files, f, f->line);
    const char *above = line_of(mem, files, f, f->line - 1);
    if (line && strstr(line, silencer))
        return true;
    return above && above[strspn(above, " \t")] == '/' && strstr(above, silencer);
}

static const char *space_of(const object *o)
{
    switch (o ? o->kind : OBJECT_NONE) {
    case OBJECT_SHARED:
    case OBJECT_DYNAMIC_SHARED:
        return "shared";
    case OBJECT_STACK:
        return "local";
    case OBJECT_PARAMETER:
        return "param";
    case OBJECT_CONSTANT:
        return "constant";
    default:
        return "global";
    }
}

static unsigned argument_number(const launch *l, const object *o)
{
    for (size_t i = 0; l && o && i < l->arguments.count; i++)
        if (term_is(poly_coefficient(l->arguments.at[i], o->address), 1))
            return (unsigned)i + 1;
    return 0;
}

static void describe_object(arena *mem, fault *f, finding_object *out)
{
    witness *w = &f->witness;
    const object *o = f->access->target.object;
    if (!o)
        return;
    object_kind kind = f->window ? f->window->kind : o->kind;
    bool is_plain_host = o->on_host && kind != OBJECT_STACK;
    w->object_kind = is_plain_host ? "host" : object_kind_name(kind);
    out->name = f->window ? f->window->name : o->name;
    out->argument = argument_number(f->access->launch, o);
    strbuf text = {0};
    strbuf_printf(&text, "the %s-byte %s", digits(mem, w->limit),
                  is_plain_host ? "host buffer" : object_kind_noun(kind));
    if (out->name)
        strbuf_printf(&text, " '%s'", out->name);
    if (out->argument)
        strbuf_printf(&text, ", passed as argument %u", out->argument);
    w->object = arena_strndup(mem, text.at, text.length);
    strbuf_free(&text);
    if (kind != OBJECT_DYNAMIC_SHARED && kind != OBJECT_PARTITION && o->kind != OBJECT_STACK)
        out->allocated = frames_of(mem, o->allocated, NULL);
}

static void tell_inputs(arena *mem, const fault *f, strbuf *out)
{
    const witness *w = &f->witness;
    size_t count = w->inputs.count + f->texts.count;
    for (size_t i = 0; i < count; i++) {
        strbuf_puts(out, !i ? "with " : i + 1 < count ? ", " : " and ");
        const witness_input *input = i < w->inputs.count ? &w->inputs.at[i] : NULL;
        if (!input)
            strbuf_puts(out, f->texts.at[i - w->inputs.count]);
        else if (input->name)
            strbuf_printf(out, "%s = %s (%s)", input->name, digits(mem, input->value),
                          input->source);
        else
            strbuf_printf(out, "%s = %s", input->source, digits(mem, input->value));
    }
    strbuf_puts(out, count ? ", " : "");
}

static void tell_deed(arena *mem, const fault *f, strbuf *out)
{
    const witness *w = &f->witness;
    const obligation *o = f->access;
    const char *verb = o->access == ACCESS_READ    ? "reads"
                       : o->access == ACCESS_WRITE ? "writes"
                                                   : "updates";
    if (f->kind == KIND_DOUBLE_FREE)
        strbuf_puts(out, "frees it a second time");
    else if (f->kind == KIND_INVALID_FREE && o->wrong_family)
        strbuf_puts(out, "is given memory that it cannot free");
    else if (f->kind == KIND_INVALID_FREE)
        strbuf_printf(out, "is given a pointer %s bytes from the start", digits(mem, w->offset));
    else if (f->kind == KIND_WILD_ACCESS)
        strbuf_printf(out, "%s through a null pointer", verb);
    else if (o->launch && w->offset % w->size == 0 && w->limit % w->size == 0)
        strbuf_printf(out, "%s element %s of %s", verb, digits(mem, w->offset / w->size),
                      digits(mem, w->limit / w->size));
    else
        strbuf_printf(out, "%s bytes %s to %s of %s", verb, digits(mem, w->offset),
                      digits(mem, w->offset + w->size - 1), digits(mem, w->limit));
    if (f->kind == KIND_USE_AFTER_FREE || f->kind == KIND_USE_AFTER_SCOPE)
        strbuf_puts(out, f->kind == KIND_USE_AFTER_FREE ? " after the free"
                                                        : " after its scope has ended");
}

static const char *witness_sentence(arena *mem, const fault *f)
{
    const witness *w = &f->witness;
    strbuf text = {0};
    if (f->failed_call)
        strbuf_printf(&text, "when %s fails, ", f->failed_call);
    tell_inputs(mem, f, &text);
    if (f->access->launch)
        strbuf_printf(&text, "thread (%d,%d,%d) of block (%d,%d,%d) ", (int)w->thread[0],
                      (int)w->thread[1], (int)w->thread[2], (int)w->block[0], (int)w->block[1],
                      (int)w->block[2]);
    else
        strbuf_printf(&text, "%s ", f->access->call);
    tell_deed(mem, f, &text);
    if (f->missing_check)
        strbuf_printf(&text, "; there is no check %s", f->missing_check);
    const char *sentence = arena_strndup(mem, text.at, text.length);
    strbuf_free(&text);
    return sentence;
}

static ledger_entry *entry_of(arena *mem, strmap *files, fault *f)
{
    const obligation *o = f->access;
    const site *launched = o->launch ? o->launch->site : NULL;
    frames stack = frames_of(mem, o->site, launched);
    if (!stack.count)
        stack.at[stack.count++] = frame_of(mem, site_in_user_code(o->site));
    finding found = {
        .kind = f->kind,
        .doubtful = f->is_note,
        .detail = witness_sentence(mem, f),
        .access = o->access,
        .size_bytes = (uint64_t)MIN(f->witness.size, (wide)UINT64_MAX),
        .object.freed = frames_of(mem, f->freed, NULL),
        .host = o->launch ? frames_of(mem, launched, NULL) : stack,
    };
    f->witness.missing_check = f->missing_check;
    describe_object(mem, f, &found.object);
    const char *mangled = o->launch ? ir_name(o->launch->kernel) : NULL;
    if (mangled) {
        found.kernel = demangle(mem, mangled);
        found.space = space_of(o->target.object);
        found.source = stack;
    }
    ledger_entry *e = ARENA_NEW(mem, ledger_entry);
    e->diagnosis = (diagnosis){.finding = found,
                               .symbol = mangled,
                               .call = o->call,
                               .user_frame = stack.at,
                               .is_located = true,
                               .witness = &f->witness};
    for (size_t i = 0; i < stack.count; i++)
        e->is_suppressed |= is_silenced(mem, files, &stack.at[i]);
    return e;
}

static void add_undecided(arena *mem, access_tally *a, const access_verdict *v)
{
    frame place = frame_of(mem, site_in_user_code(v->site));
    place.file = place.file ? place.file : "?";
    VEC_EACH (known, a->undecided) {
        if (known->place.line == place.line && text_is(known->place.file, place.file) &&
            text_is(known->reason, v->reason)) {
            known->count++;
            return;
        }
    }
    VEC_PUSH(mem, a->undecided, (undecided_line){place, v->reason, 1});
}

access_tally explain_verdicts(verdicts all, ledger *l)
{
    arena *mem = l->names.mem;
    strmap files = {0};
    VEC_EACH (f, all.faults) {
        ledger_entry *e = entry_of(mem, &files, *f);
        if (e->is_suppressed)
            l->suppressed++;
        else if (!(*f)->is_note)
            e->error_number = ++l->errors;
        VEC_PUSH(mem, l->entries, e);
    }
    access_tally a = {0};
    VEC_EACH (each, all.accesses) {
        access_outcome result = (*each)->outcome;
        a.safe += result <= SAFE_UNLESS_OVERFLOW;
        a.safe_unless_overflow += result == SAFE_UNLESS_OVERFLOW;
        a.lacking_check += result == LACKS_CHECK;
        a.faulty += result == FAULTY;
        a.unknown += result == UNKNOWN;
        if (result == UNKNOWN)
            add_undecided(mem, &a, *each);
    }
    return a;
}
