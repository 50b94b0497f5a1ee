/* Decides whether a report may go to a file. */
#include "report/write/destinations.h"

#include "base/file.h"
#include "report/write/old_contents.h"
#include "report/write/rules_file.h"

#include <unistd.h>

void destinations_spare(destinations *set, const char *path)
{
    struct stat info;
    if (stat(path, &info) == 0)
        VEC_PUSH(set->mem, set->inputs, info);
}

void destinations_spare_command(destinations *set, char *const *command)
{
    char program[PATH_MAX];
    if (command_find(*command, program))
        destinations_spare(set, program);
    destinations_spare(set, "/dev/stdin");
    for (char *const *word = command; *word; word++) {
        const char *equals = strchr(*word, '=');
        destinations_spare(set, *word);
        if (equals)
            destinations_spare(set, equals + 1);
    }
}

static status check_identity(const destinations *set, const output_file *f, diag *d)
{
    VEC_EACH (other, set->files)
        if (output_file_is(f, &(*other)->old))
            return DIAG(d, ST_BAD_INPUT, "%s is named for two reports", f->name);
    VEC_EACH (input, set->inputs)
        if (output_file_is(f, input))
            return DIAG(d, ST_BAD_INPUT, "will not overwrite %s, which is also an input", f->name);
    return ST_OK;
}

/* In `merge --html *.jsonl`, the shell makes the first log the option's value. */
static status check_contents(const destinations *set, const output_file *f, destination_use use,
                             diag *d)
{
    if (S_ISREG(f->old.st_mode) && !f->old.st_size)
        return ST_OK;
    old_contents held = old_contents_of(f->name, set->prefix);
    bool may_be_input = held == HOLDS_LOG || (held == HOLDS_MERGED_LOG && use != WRITES_LOG);
    if (held != HOLDS_SOMETHING_ELSE && !(set->is_merge && may_be_input))
        return ST_OK;
    return DIAG(d, ST_BAD_INPUT,
                "will not overwrite %s, which is %s; name another file after the option, or "
                "remove this one",
                f->name, may_be_input ? "a log that could be merged" : "not a report");
}

/* "logs/a.jsonl" becomes "logs/a.node7.4711.jsonl", which a pattern for the suffix matches. */
static const char *own_name(arena *mem, const char *taken)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    const char *dot = strrchr(basename(taken), '.');
    const char *suffix = dot && dot != basename(taken) ? dot : "";
    return arena_printf(mem, "%.*s.%s.%d%s", (int)(strlen(taken) - strlen(suffix)), taken, host,
                        getpid(), suffix);
}

/* As under `mpirun warpsan --json FILE`, where each rank has a warpsan of its own. */
static status open_beside(destinations *set, const char *taken, destination_use use,
                          output_file **out, diag *d)
{
    const char *name = own_name(set->mem, taken);
    VEC_PUSH(set->mem, set->notes,
             arena_printf(set->mem,
                          "another warpsan is writing %s, so this one writes %s; give each its "
                          "own name",
                          taken, name));
    return destinations_open(set, name, use, out, d);
}

status destinations_open(destinations *set, const char *name, destination_use use,
                         output_file **out, diag *d)
{
    output_file *f = ARENA_NEW(set->mem, output_file);
    status st = output_file_open(set->mem, name, f, d);
    if (st != ST_OK)
        return st;
    if (!f->is_stream)
        st = check_identity(set, f, d);
    VEC_PUSH(set->mem, set->files, f);
    *out = f;
    if (st != ST_OK || f->is_stream)
        return st;
    if (use == ADDS_RULES)
        return rules_file_check(f, d);
    return output_file_claim(f) ? check_contents(set, f, use, d)
                                : open_beside(set, name, use, out, d);
}

void destinations_close(destinations *set)
{
    while (set->files.count)
        output_file_close(VEC_POP(set->files));
}

void printout_start(printout *p)
{
    p->out = open_memstream(&p->bytes, &p->length);
    if (!p->out)
        heap_exhausted();
}

static str printout_end(printout *p)
{
    if (ferror(p->out) | fclose(p->out))
        heap_exhausted();
    return (str){p->bytes, p->length};
}

status printout_write(printout *p, output_file *file, diag *d)
{
    status st = output_file_write(file, printout_end(p), d);
    free(p->bytes);
    return st;
}

void printout_grow(printout *p, output_file *file)
{
    output_file_grow(file, printout_end(p));
    free(p->bytes);
}
