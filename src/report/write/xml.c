/* Reports in the XML of compute-sanitizer's --xml: a <record> for each finding. */
#include "report/diagnose/demangle.h"
#include "report/diagnose/escape.h"
#include "report/suppress/xml_rule.h"
#include "report/write/formats.h"
#include "report/write/wording.h"

#include <inttypes.h>

typedef struct {
    FILE *out;
    arena *mem;
    int depth;
} writer;

static void begin(writer *w, const char *name)
{
    fprintf(w->out, "%*s<%s>\n", 2 * w->depth++, "", name);
}

static void end(writer *w, const char *name)
{
    fprintf(w->out, "%*s</%s>\n", 2 * --w->depth, "", name);
}

static void put_text(writer *w, const char *name, const char *text)
{
    if (text)
        fprintf(w->out, "%*s<%s>%s</%s>\n", 2 * w->depth, "", name, escape_markup(w->mem, text),
                name);
}

static void put_number(writer *w, const char *name, uint64_t n)
{
    put_text(w, name, arena_printf(w->mem, "%" PRIu64, n));
}

static void put_address(writer *w, const char *name, uint64_t address)
{
    put_text(w, name, arena_printf(w->mem, "0x%" PRIx64, address));
}

static void put_index(writer *w, const char *name, const uint32_t index[3])
{
    begin(w, name);
    put_number(w, "x", index[0]);
    put_number(w, "y", index[1]);
    put_number(w, "z", index[2]);
    end(w, name);
}

static void put_frame(writer *w, const char *name, frame f, bool has_offset)
{
    begin(w, name);
    put_text(w, "func", f.function);
    put_text(w, "path", f.file);
    if (f.file)
        put_number(w, "line", f.line);
    put_text(w, "module", f.module);
    if (has_offset)
        put_address(w, "pc", f.offset);
    end(w, name);
}

static void put_where(writer *w, const diagnosis *d)
{
    const finding *f = &d->finding;
    frame where = f->source.count ? *f->source.at : (frame){0};
    where.function = demangle(w->mem, d->function_symbol ? d->function_symbol : d->symbol);
    where.offset = f->instruction - 1;
    put_frame(w, "where", where, f->instruction != 0);
}

static void put_side(writer *w, const char *name, diagnosis d)
{
    begin(w, name);
    if (d.finding.access != ACCESS_NONE)
        put_text(w, "direction", xml_race_direction(d.finding.access));
    put_where(w, &d);
    end(w, name);
}

static void put_what(writer *w, const diagnosis *d)
{
    const finding *f = &d->finding;
    begin(w, "what");
    put_text(w, "text", word_headline(w->mem, d));
    put_text(w, "api", d->call);
    if (f->kind == KIND_API_ERROR) {
        put_text(w, "error", f->error.name);
        put_text(w, "message", f->error.meaning);
        put_number(w, "result", f->error.code);
    } else {
        put_text(w, "space", f->space ? arena_printf(w->mem, "__%s__", f->space) : NULL);
        put_text(w, "direction", access_kind_name(f->access));
        put_text(w, "error", finding_kind_name(f->kind));
    }
    if (d->is_located || f->kind == KIND_LEAK) {
        put_number(w, "size", f->kind == KIND_LEAK ? f->object.size_bytes : f->size_bytes);
        put_address(w, "address", f->kind == KIND_LEAK ? f->object.base : f->address);
    }
    if (f->other.is_known && f->kernel) {
        put_side(w, "source", diagnosis_mirrored(d));
        put_side(w, "destination", *d);
    }
    end(w, "what");
}

static void put_host_stack(writer *w, const finding *f)
{
    frames stack = f->kind == KIND_LEAK ? f->object.allocated : f->host;
    begin(w, "hostStack");
    put_text(w, "saveLocation",
             f->kind == KIND_LEAK ? "allocation time"
             : f->kernel          ? "kernel launch time"
                                  : "error");
    for (size_t i = 0; i < stack.count; i++)
        put_frame(w, "frame", stack.at[i], stack.at[i].module != NULL);
    end(w, "hostStack");
}

static void put_record(writer *w, const diagnosis *d)
{
    const finding *f = &d->finding;
    begin(w, "record");
    put_text(w, "kind", xml_record_kind(f));
    put_text(w, "level", f->doubtful ? "Warning" : "Error");
    if (d->has_thread) {
        begin(w, "who");
        put_index(w, "threadIdx", f->thread);
        put_index(w, "blockIdx", f->block);
        end(w, "who");
    }
    put_what(w, d);
    if (f->kernel)
        put_where(w, d);
    put_host_stack(w, f);
    end(w, "record");
}

void xml_write(FILE *out, const ledger *l, const run_outcome *outcome)
{
    (void)outcome;
    writer w = {out, arena_create()};
    fputs("<?xml version=\"1.0\" encoding=\"utf-8\"?>\n", out);
    begin(&w, "ComputeSanitizerOutput");
    VEC_EACH (entry, l->entries)
        if (!(*entry)->note)
            put_record(&w, &(*entry)->diagnosis);
    end(&w, "ComputeSanitizerOutput");
    arena_destroy(w.mem);
}
