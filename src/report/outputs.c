/* Where a report goes: its text, and the files that were asked for. */
#include "report/outputs.h"

#include "report/formats.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static status refused(const outputs *o, output_kind kind, diag *d)
{
    return DIAG(d, ST_SYSTEM, "cannot write %s: %s", o->setup.paths[kind], strerror(errno));
}

static bool is_same_file(FILE *file, const struct stat *info)
{
    struct stat other;
    return file && fstat(fileno(file), &other) == 0 && other.st_dev == info->st_dev &&
           other.st_ino == info->st_ino;
}

/* Appends, so that nothing is lost before the name has proved to be ours. */
static status open_file(outputs *o, output_kind kind, diag *d)
{
    const char *path = o->setup.paths[kind];
    FILE *file = text_is(path, "-") ? stdout : fopen(path, "ae");
    if (!file)
        return refused(o, kind, d);
    o->files[kind] = file;
    struct stat info;
    if (file == stdout || stat(path, &info) != 0 || !S_ISREG(info.st_mode))
        return ST_OK;
    /* /dev/stdout may lead to a file that the program writes too. */
    o->is_plain_file[kind] = !is_same_file(stdout, &info) && !is_same_file(stderr, &info);
    for (output_kind other = 0; other < kind; other++)
        if (o->is_plain_file[other] && is_same_file(o->files[other], &info))
            return DIAG(d, ST_BAD_INPUT, "%s is named for two reports", path);
    return ST_OK;
}

/* As under `mpirun warpsan --json FILE`, where each rank has a warpsan of its own. */
static status claim_file(outputs *o, output_kind kind, ledger *l, diag *d)
{
    if (flock(fileno(o->files[kind]), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
        return ST_OK;
    arena *mem = l->names.mem;
    const char *taken = o->setup.paths[kind];
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    o->setup.paths[kind] = arena_printf(mem, "%s.%s.%d", taken, host, getpid());
    ledger_add_note(
        l, arena_printf(mem,
                        "another warpsan is writing %s, so this one writes %s; put %%p in the name",
                        taken, o->setup.paths[kind]));
    fclose(o->files[kind]);
    o->files[kind] = NULL;
    return open_file(o, kind, d);
}

static status empty_file(outputs *o, output_kind kind, diag *d)
{
    FILE *file = o->files[kind];
    return fflush(file) || ftruncate(fileno(file), 0) ? refused(o, kind, d) : ST_OK;
}

static status check_not_xml(const char *path, diag *d)
{
    FILE *file = fopen(path, "re");
    char first = '\0';
    bool is_xml = file && fscanf(file, " %c", &first) == 1 && first == '<';
    if (file)
        fclose(file);
    return is_xml ? DIAG(d, ST_BAD_INPUT, "cannot add rules to %s, which is XML; name another file",
                         path)
                  : ST_OK;
}

static status prepare_file(outputs *o, output_kind kind, ledger *l, diag *d)
{
    if (kind == OUTPUT_SUPPRESSIONS) /* it may hold the user's own rules */
        return check_not_xml(o->setup.paths[kind], d);
    status st = claim_file(o, kind, l, d);
    return st == ST_OK ? empty_file(o, kind, d) : st;
}

/* In one write, so that the program's own output cannot fall inside it. */
static void emit(const outputs *o, strbuf *text)
{
    FILE *out = o->files[OUTPUT_TEXT] ? o->files[OUTPUT_TEXT] : o->setup.text;
    if (text->length)
        fwrite(text->at, 1, text->length, out);
    fflush(out);
    strbuf_free(text);
}

status outputs_open(const output_setup *setup, ledger *l, outputs *out, diag *d)
{
    *out = (outputs){*setup};
    status st = ST_OK;
    for (output_kind kind = 0; st == ST_OK && kind < OUTPUT_COUNT; kind++)
        if (setup->paths[kind])
            st = open_file(out, kind, d);
    for (output_kind kind = 0; st == ST_OK && kind < OUTPUT_COUNT; kind++)
        if (out->is_plain_file[kind])
            st = prepare_file(out, kind, l, d);
    if (st != ST_OK)
        return st;
    strbuf text = {0};
    text_banner(&text, &setup->style);
    emit(out, &text);
    return ST_OK;
}

void outputs_show(outputs *o, ledger_entry *entry)
{
    if (o->is_plain_file[OUTPUT_JSON]) {
        jsonl_entry(o->files[OUTPUT_JSON], entry);
        fflush(o->files[OUTPUT_JSON]);
    }
    strbuf text = {0};
    text_entry(&text, &o->setup.style, entry);
    emit(o, &text);
    entry->shown_count = entry->diagnosis.finding.count;
}

void outputs_show_summary(outputs *o, const ledger *l, const run_outcome *outcome)
{
    strbuf text = {0};
    text_summary(&text, &o->setup.style, l, outcome);
    emit(o, &text);
}

static void rules_write(FILE *out, const ledger *l, const run_outcome *outcome)
{
    (void)outcome;
    arena *mem = arena_create();
    strmap written = {0};
    VEC_EACH (entry, l->entries) {
        const char *rule =
            (*entry)->error_number ? suppression_for(mem, &(*entry)->diagnosis) : NULL;
        if (!rule || strmap_get(&written, str_of(rule)))
            continue;
        /* The last line of an earlier writer may lack its end. */
        fprintf(out, "%s%s\n", !written.count && ftell(out) > 0 ? "\n" : "", rule);
        strmap_put(mem, &written, str_of(rule), *entry);
    }
    arena_destroy(mem);
}

static status finish_file(outputs *o, output_kind kind, const ledger *l, const run_outcome *outcome,
                          diag *d)
{
    report_writer *const writers[OUTPUT_COUNT] = {
        [OUTPUT_JSON] = jsonl_write,
        [OUTPUT_SARIF] = sarif_write,
        [OUTPUT_HTML] = html_write,
        [OUTPUT_SAVED] = o->setup.saves_xml ? xml_write : jsonl_write,
        [OUTPUT_SUPPRESSIONS] = rules_write,
    };
    FILE *file = o->files[kind];
    if (kind == OUTPUT_JSON && o->is_plain_file[kind] && empty_file(o, kind, d) != ST_OK)
        return ST_SYSTEM;
    if (writers[kind])
        writers[kind](file, l, outcome);
    return fflush(file) || ferror(file) ? refused(o, kind, d) : ST_OK;
}

status outputs_finish(outputs *o, const ledger *l, const run_outcome *outcome, diag *d)
{
    status st = ST_OK;
    for (output_kind kind = 0; kind < OUTPUT_COUNT; kind++)
        if (o->files[kind] && finish_file(o, kind, l, outcome, d) != ST_OK)
            st = ST_SYSTEM;
    return st;
}

void outputs_close(outputs *o)
{
    for (output_kind kind = 0; kind < OUTPUT_COUNT; kind++)
        if (o->files[kind] && o->files[kind] != stdout)
            fclose(o->files[kind]);
}
