/* Adds generated rules to a file of suppressions, in the encoding and with the line ends it has. */
#include "report/write/rules_file.h"

#include "base/file.h"

#include <sys/file.h>

/* Several runs may add to one file. */
static void lock(const output_file *f, int operation)
{
    if (!f->is_stream)
        flock(f->fd, operation);
}

static status check_rules(arena *mem, const char *name, diag *d)
{
    suppressions set = {0};
    diag why;
    if (suppressions_read(mem, name, &set, &why) != ST_OK)
        return DIAG(d, ST_BAD_INPUT, "will not add rules to a file that holds something else: %s",
                    why.message);
    if (set.has_xml)
        return DIAG(d, ST_BAD_INPUT, "cannot add rules to %s, which is XML; name another file",
                    name);
    return ST_OK;
}

status rules_file_check(output_file *f, diag *d)
{
    arena *mem = arena_create();
    f->is_new = false; /* another run may have opened it too, so it must stay */
    status st = check_rules(mem, f->name, d);
    arena_destroy(mem);
    return st;
}

static void print_new_rules(arena *mem, str old, const ledger *l, strbuf *out)
{
    strmap known = {0};
    for (char *rest = arena_strndup(mem, old.at, old.length); rest;) {
        char *line = strsep(&rest, "\n");
        strmap_put(mem, &known, str_of(line), line);
    }
    bool lacks_line_end = old.length && old.at[old.length - 1] != '\n';
    VEC_EACH (entry, l->entries) {
        const char *rule =
            (*entry)->error_number ? suppression_for(mem, &(*entry)->diagnosis) : NULL;
        if (!rule || strmap_get(&known, str_of(rule)))
            continue;
        strbuf_printf(out, "%s%s\n", lacks_line_end && !out->length ? "\n" : "", rule);
        strmap_put(mem, &known, str_of(rule), *entry);
    }
}

status rules_file_add(output_file *f, const ledger *l, diag *d)
{
    arena *mem = arena_create();
    str old = str_of("");
    strbuf rules = {0};
    lock(f, LOCK_EX);
    status st = f->is_stream ? ST_OK : file_read(mem, f->name, &old, d);
    if (st == ST_OK) {
        print_new_rules(mem, text_normalise(mem, old), l, &rules);
        st = output_file_append(f, text_saved_like(mem, (str){rules.at, rules.length}, old), d);
    }
    lock(f, LOCK_UN);
    strbuf_free(&rules);
    arena_destroy(mem);
    return st;
}
