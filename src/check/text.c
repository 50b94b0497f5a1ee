/* The report as text, in the run-time checker's style. */
#include "check/account.h"

#define LINE "========="
#define DETAIL LINE "     "

enum { UNKNOWN_LINES_SHOWN = 10 };

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static void print_frame(FILE *out, const char *lead, const frame *f, const char *joint)
{
    fprintf(out, DETAIL "%s %s %s %s:%u\n", lead, f->function, joint, f->file ? f->file : "?",
            f->line);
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
    fputs(f->arguments.count ? DETAIL "run it with the arguments:"
                             : DETAIL "run it with no arguments",
          out);
    VEC_EACH (argument, f->arguments)
        fprintf(out, " %s", *argument);
    fprintf(out, "%s\n", outcomes[f->confirmed]);
}

static void print_entry(FILE *out, const entry *e)
{
    const fault *f = e->fault;
    if (f->is_note)
        fprintf(out,
                LINE " note: %s %s for an extreme value of an input that has no tested limit\n",
                e->kind, e->access);
    else
        fprintf(out, LINE " %s\n", e->headline);
    print_frame(out, "at", e->stack.at, "in");
    if (e->source_line)
        fprintf(out, DETAIL "%5u | %s\n", e->stack.at->line, e->source_line);
    print_stack(out, "    called from", (frames){e->stack.at + 1, e->stack.count - 1});
    fprintf(out, DETAIL "%s\n", e->witness);
    if (f->overflows)
        fputs(DETAIL "after an integer overflow\n", out);
    if (e->object)
        fprintf(out, DETAIL "in %s\n", e->object);
    print_stack(out, "allocated in", e->allocated);
    if (f->kind != KIND_USE_AFTER_SCOPE)
        print_stack(out, "freed in", e->freed);
    print_stack(out, "launched in", e->launched);
    if (f->is_command_line)
        print_command_line(out, f);
    fputs(LINE "\n", out);
}

static void print_unknowns(FILE *out, const account *a, bool list_all)
{
    size_t shown = list_all ? a->unknowns.count : MIN(a->unknowns.count, UNKNOWN_LINES_SHOWN);
    for (size_t i = 0; i < shown; i++) {
        const unknown_entry *u = &a->unknowns.at[i];
        fprintf(out, LINE " note: unknown: %zu access%s at %s:%u, because of %s\n", u->count,
                u->count == 1 ? "" : "es", u->place.file, u->place.line, u->reason);
    }
    if (shown < a->unknowns.count)
        fprintf(out, LINE " note: --list-unknown shows %zu more\n", a->unknowns.count - shown);
}

void account_write_text(FILE *out, const account *a, bool list_all_unknown)
{
    for (int notes = 0; notes < 2; notes++)
        VEC_EACH (e, a->entries)
            if (!e->is_silenced && e->fault->is_note == notes)
                print_entry(out, e);
    print_unknowns(out, a, list_all_unknown);
    if (!a->safe && !a->faulty && !a->unknown)
        fputs(LINE " note: no kernel launch or CUDA copy was reached, so nothing was checked\n",
              out);
    fprintf(out, LINE " ACCESSES: %zu safe, %zu faulty, %zu unknown\n", a->safe, a->faulty,
            a->unknown);
    if (a->safe_unless_overflow)
        fprintf(out,
                DETAIL "%zu of the safe only while inputs with no tested limit are not negative "
                       "and overflow nothing\n",
                a->safe_unless_overflow);
    if (a->silenced)
        fprintf(out, DETAIL "%zu finding%s silenced by a comment\n", a->silenced,
                plural(a->silenced));
    fprintf(out, LINE " ERROR SUMMARY: %zu error%s\n", a->errors, plural(a->errors));
}
