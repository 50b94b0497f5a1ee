/* Targets for what the command reads: its options, suppressions, and the reports that it merges. */
#include "channel/kernel_filter.h"
#include "options/options.h"
#include "report/gather/json_read.h"
#include "report/write/formats.h"
#include "report/write/text.h"
#include "targets.h"

/* Each line is an argument. */
void fuzz_options(arena *mem, str input)
{
    VEC(char *) arguments = {0};
    for (char *rest = arena_strndup(mem, input.at, input.length); rest;)
        VEC_PUSH(mem, arguments, strsep(&rest, "\n"));
    VEC_PUSH(mem, arguments, NULL);
    options opts = options_defaults(input.length % 2 ? "compute-sanitizer" : "warpsan");
    diag d;
    if (options_parse(COMMAND_RUN, arguments.at, &opts, &d) == ST_OK)
        kernel_filter_passes(&opts.settings, "_Z5saxpyifPfS_");
}

static const ledger *known_findings(void)
{
    static const char log[] =
        "{\"type\":\"finding\",\"kind\":\"out-of-bounds\",\"symbol\":\"_Z5saxpyifPfS_\",\"size\":4,"
        "\"access\":\"write\",\"stack\":[{\"file\":\"/src/saxpy.cu\",\"line\":12}],"
        "\"launched\":[{\"module\":\"/bin/"
        "app\",\"function\":\"main\",\"file\":\"a.cu\",\"line\":3}]}\n"
        "{\"type\":\"finding\",\"kind\":\"api-error\",\"call\":\"cudaFree\","
        "\"error\":{\"code\":1,\"name\":\"cudaErrorInvalidValue\",\"meaning\":\"invalid\"}}\n"
        "{\"type\":\"finding\",\"kind\":\"leak\",\"object\":{\"size\":4}}\n";
    static ledger known;
    diag d;
    if (!known.names.mem) {
        known.names.mem = arena_create();
        if (jsonl_read("known", str_of(log), &known, &(run_outcome){0}, &d) != ST_OK)
            abort();
    }
    return &known;
}

void fuzz_suppressions(arena *mem, str input)
{
    (void)input;
    suppressions set = {0};
    diag d;
    if (suppressions_read(mem, INPUT_PATH, &set, &d) != ST_OK)
        return;
    VEC_EACH (entry, known_findings()->entries)
        if (!(*entry)->note)
            suppressions_match(&set, &(*entry)->diagnosis);
}

static void check_own_suppression(arena *mem, const diagnosis *finding)
{
    const char *rule = suppression_for(mem, finding);
    suppressions set = {0};
    diag d;
    if (suppressions_parse(mem, "own", str_of(rule), &set, &d) != ST_OK) {
        fprintf(stderr, "%s\n%s\n", rule, d.message);
        abort();
    }
    suppressions_match(&set, finding);
}

static ssize_t discard(void *cookie, const char *bytes, size_t size_bytes)
{
    (void)cookie, (void)bytes;
    return (ssize_t)size_bytes;
}

static void write_every_format(arena *mem, const ledger *l, const run_outcome *total)
{
    static report_writer *const writers[] = {jsonl_write, sarif_write, html_write, xml_write};
    static FILE *nowhere;
    nowhere = nowhere ? nowhere : fopencookie(NULL, "w", (cookie_io_functions_t){.write = discard});
    for (size_t i = 0; i < COUNT_OF(writers); i++)
        writers[i](nowhere, l, total);
    strbuf text = {0};
    VEC_EACH (entry, l->entries) {
        text_entry(&text, &(text_style){0}, *entry);
        if (!(*entry)->note)
            check_own_suppression(mem, &(*entry)->diagnosis);
    }
    text_summary(&text, &(text_style){0}, l, total);
    strbuf_free(&text);
}

void fuzz_merge(arena *mem, str input)
{
    ledger l = {.names.mem = arena_create()};
    run_outcome total = {0};
    diag d;
    if (jsonl_read("log", input, &l, &total, &d) == ST_OK)
        write_every_format(mem, &l, &total);
    ledger_close(&l);
}
