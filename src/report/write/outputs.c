/* Where a report goes: its text, and the files that were asked for. */
#include "report/write/outputs.h"

#include "report/write/formats.h"
#include "report/write/rules_file.h"

static bool is_log(const outputs *o, output_kind kind)
{
    return kind == OUTPUT_JSON || (kind == OUTPUT_SAVED && !o->setup.saves_xml);
}

/* A stream cannot be written again with the final counts. */
static bool can_grow(const outputs *o, output_kind kind)
{
    return is_log(o, kind) && o->files[kind] && !o->files[kind]->is_stream;
}

status outputs_open(outputs *o, output_kind kind, destinations *set, diag *d)
{
    destination_use use = is_log(o, kind) ? WRITES_LOG : WRITES_REPORT;
    if (kind == OUTPUT_SUPPRESSIONS)
        use = ADDS_RULES;
    const char *path = o->setup.paths[kind];
    return path ? destinations_open(set, path, use, &o->files[kind], d) : ST_OK;
}

static void start_log(output_file *log)
{
    if (!log->is_started)
        output_file_grow(log, str_of(JSON_START_RECORD "\n"));
}

/* In one write, so that the program's own output cannot fall inside it. */
static void emit(const outputs *o, strbuf *text)
{
    if (o->files[OUTPUT_TEXT]) {
        output_file_grow(o->files[OUTPUT_TEXT], (str){text->at, text->length});
    } else if (text->length) {
        fwrite(text->at, 1, text->length, o->setup.text);
        fflush(o->setup.text);
    }
    strbuf_free(text);
}

void outputs_show_banner(outputs *o)
{
    strbuf text = {0};
    text_banner(&text, &o->setup.style);
    emit(o, &text);
}

static bool has_text_file(const outputs *o)
{
    return o->files[OUTPUT_TEXT] && !o->files[OUTPUT_TEXT]->is_stream;
}

void outputs_announce(outputs *o)
{
    if (!has_text_file(o))
        outputs_show_banner(o);
    for (output_kind kind = 0; kind < OUTPUT_COUNT; kind++)
        if (can_grow(o, kind) && !o->files[kind]->old.st_size)
            start_log(o->files[kind]);
}

void outputs_go_live(outputs *o)
{
    o->is_live = true;
    if (has_text_file(o))
        outputs_show_banner(o);
    for (output_kind kind = 0; kind < OUTPUT_COUNT; kind++)
        if (can_grow(o, kind))
            start_log(o->files[kind]);
}

void outputs_show(outputs *o, ledger_entry *entry)
{
    for (output_kind kind = 0; o->is_live && kind < OUTPUT_COUNT; kind++) {
        if (!can_grow(o, kind))
            continue;
        printout line;
        printout_start(&line);
        jsonl_entry(line.out, entry);
        printout_grow(&line, o->files[kind]);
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

static status finish_file(outputs *o, output_kind kind, const ledger *l, const run_outcome *outcome,
                          diag *d)
{
    report_writer *const writers[OUTPUT_COUNT] = {
        [OUTPUT_JSON] = jsonl_write,
        [OUTPUT_SARIF] = sarif_write,
        [OUTPUT_HTML] = html_write,
        [OUTPUT_SAVED] = o->setup.saves_xml ? xml_write : jsonl_write,
    };
    if (kind == OUTPUT_TEXT)
        return output_file_finish(o->files[kind], d);
    if (kind == OUTPUT_SUPPRESSIONS)
        return rules_file_add(o->files[kind], l, d);
    printout whole;
    printout_start(&whole);
    writers[kind](whole.out, l, outcome);
    return printout_write(&whole, o->files[kind], d);
}

status outputs_finish(outputs *o, const ledger *l, run_outcome outcome, diag *d)
{
    status st = ST_OK;
    for (output_kind kind = 0; kind < OUTPUT_COUNT; kind++) {
        if (!o->files[kind] || finish_file(o, kind, l, &outcome, d) == ST_OK)
            continue;
        st = ST_SYSTEM;
        outcome.failed_runs = MAX(outcome.failed_runs, 1);
    }
    return st;
}
