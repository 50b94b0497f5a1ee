/* The report as text, in the run-time checker's style. */
#include "check/verdict/explanation.h"
#include "report/diagnose/escape.h"

#define LINE "========="
#define DETAIL LINE "     "

enum { UNKNOWN_LINES_SHOWN = 10 };

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static void print_frame(FILE *out, const char *lead, const frame *f, const char *joint)
{
    escape_print_line(out, DETAIL "%s %s %s %s:%u", lead, f->function, joint,
                      f->file ? f->file : "?", f->line);
}

static void print_stack(FILE *out, const char *lead, frames stack)
{
    for (size_t i = 0; i < stack.count; i++)
        print_frame(out, i ? "    called from" : lead, &stack.at[i], "at");
}

static void print_command_line(FILE *out, const fault *f)
{
    static const char *const outcomes[] = {
        [CONFIRM_NOT_TRIED] = "",
        [CONFIRM_YES] = " (confirmed by a run)",
        [CONFIRM_NO] = " (a run did not confirm it)",
    };
    strbuf arguments = {0};
    strbuf_puts(&arguments, f->arguments.count ? "the arguments:" : "no arguments");
    VEC_EACH (argument, f->arguments)
        strbuf_printf(&arguments, " %s", *argument);
    escape_print_line(out, DETAIL "run it with %s%s", arguments.at, outcomes[f->confirmed]);
    strbuf_free(&arguments);
}

static void print_entry(FILE *out, const entry *e)
{
    const fault *f = e->fault;
    if (f->is_note)
        escape_print_line(
            out, LINE " note: %s %s for an extreme value of an input that has no tested limit",
            e->kind, e->access);
    else
        escape_print_line(out, LINE " %s", e->headline);
    print_frame(out, "at", e->stack.at, "in");
    if (e->source_line)
        escape_print_line(out, DETAIL "%5u | %s", e->stack.at->line, e->source_line);
    print_stack(out, "    called from", (frames){e->stack.at + 1, e->stack.count - 1});
    escape_print_line(out, DETAIL "%s", e->witness);
    if (f->overflows)
        escape_print_line(out, DETAIL "after an integer overflow");
    if (e->object)
        escape_print_line(out, DETAIL "in %s", e->object);
    print_stack(out, "allocated in", e->allocated);
    if (f->kind != KIND_USE_AFTER_SCOPE)
        print_stack(out, "freed in", e->freed);
    print_stack(out, "launched in", e->launched);
    if (f->is_command_line)
        print_command_line(out, f);
    escape_print_line(out, LINE);
}

static void print_unknowns(FILE *out, const account *a, bool list_all)
{
    size_t shown = list_all ? a->unknowns.count : MIN(a->unknowns.count, UNKNOWN_LINES_SHOWN);
    for (size_t i = 0; i < shown; i++) {
        const unknown_entry *u = &a->unknowns.at[i];
        escape_print_line(out, LINE " note: unknown: %zu access%s at %s:%u, because of %s",
                          u->count, u->count == 1 ? "" : "es", u->place.file, u->place.line,
                          u->reason);
    }
    if (shown < a->unknowns.count)
        escape_print_line(out, LINE " note: --list-unknown shows %zu more",
                          a->unknowns.count - shown);
}

void account_write_text(FILE *out, const account *a, bool list_all_unknown)
{
    for (int notes = 0; notes < 2; notes++)
        VEC_EACH (e, a->entries)
            if (!e->is_silenced && e->fault->is_note == notes)
                print_entry(out, e);
    print_unknowns(out, a, list_all_unknown);
    if (!a->safe && !a->faulty && !a->unknown)
        escape_print_line(
            out, LINE " note: no kernel launch or CUDA copy was reached, so nothing was checked");
    escape_print_line(out, LINE " ACCESSES: %zu safe, %zu faulty, %zu unknown", a->safe, a->faulty,
                      a->unknown);
    if (a->safe_unless_overflow)
        escape_print_line(out,
                          DETAIL
                          "%zu of the safe only while inputs with no tested limit are not negative "
                          "and overflow nothing",
                          a->safe_unless_overflow);
    if (a->silenced)
        escape_print_line(out, DETAIL "%zu finding%s silenced by a comment", a->silenced,
                          plural(a->silenced));
    escape_print_line(out, LINE " ERROR SUMMARY: %zu error%s", a->errors, plural(a->errors));
}
