/* What the options say about a report, for a run and for a merge alike. */
#include "cli/reporting.h"

#include "cli/cli.h"

#include <sys/stat.h>
#include <unistd.h>

/* "%p" | "%q{" variable "}" | "%%"; any other "%" stands for itself. */
static const char *expand_name(arena *mem, const char *name)
{
    strbuf out = {0};
    for (const char *c = name; *c; c++) {
        const char *close = text_starts_with(c, "%q{") ? strchr(c, '}') : NULL;
        if (close) {
            const char *value = getenv(arena_strndup(mem, c + 3, close - c - 3));
            strbuf_puts(&out, value ? value : "");
            c = close;
        } else if (text_starts_with(c, "%p")) {
            strbuf_printf(&out, "%d", getpid());
            c++;
        } else {
            strbuf_add(&out, (str){c, 1});
            c += text_starts_with(c, "%%");
        }
    }
    const char *expanded = arena_printf(mem, "%s", out.at);
    strbuf_free(&out);
    return expanded;
}

static bool is_input(const options *opts, const char *path)
{
    struct stat output, input;
    for (size_t i = 0; i < opts->suppression_file_count && stat(path, &output) == 0; i++)
        if (stat(opts->suppression_files[i], &input) == 0 && S_ISREG(input.st_mode) &&
            input.st_dev == output.st_dev && input.st_ino == output.st_ino)
            return true;
    return false;
}

status reporting_prepare(arena *mem, const options *opts, output_setup *setup, suppressions *rules,
                         diag *d)
{
    *setup = opts->outputs;
    if (!setup->text)
        setup->text = stderr;
    for (output_kind kind = 0; kind < OUTPUT_COUNT; kind++) {
        const char *name = setup->paths[kind];
        if (!name)
            continue;
        setup->paths[kind] = expand_name(mem, name);
        if (!*setup->paths[kind])
            return DIAG(d, ST_BAD_INPUT, "%s expands to an empty name", name);
        if (kind != OUTPUT_SUPPRESSIONS && is_input(opts, setup->paths[kind]))
            return DIAG(d, ST_BAD_INPUT, "a report would overwrite the suppressions in %s", name);
    }
    status st = ST_OK;
    for (size_t i = 0; st == ST_OK && i < opts->suppression_file_count; i++)
        st = suppressions_read(mem, opts->suppression_files[i], rules, d);
    return st;
}

int reporting_error_status(const options *opts)
{
    return opts->has_error_status ? opts->error_status : EXIT_FOUND;
}
