/* `warpsan ptx FILE`: the checked PTX, as it is when nothing is known about the launches. */
#include "base/file.h"
#include "cli/cli.h"
#include "image/image.h"
#include "instrument/bounds/pass.h"
#include "prove/prove.h"
#include "ptx/parse.h"
#include "ptx/print.h"
#include "report/diagnose/escape.h"
#include "scheme/scheme.h"

#include <stdio.h>

static const char usage[] = "usage: warpsan ptx [--original | --proofs off | --scheme NAME] FILE\n"
                            "\n"
                            "Prints the checked PTX of a PTX file, fatbin, cubin or executable.\n";

static status render(ptx_module *m, const options *opts, strbuf *text, diag *d)
{
    if (opts->prints_original) {
        ptx_print(m, text);
        return ST_OK;
    }
    program *p = program_analyse(m, NULL);
    twin_layout layout;
    if (opts->settings.scheme != SCHEME_DEFAULT) {
        scheme_config config;
        status st = scheme_configure(scheme_id_name(opts->settings.scheme),
                                     opts->settings.scheme_options, &config, d);
        if (st != ST_OK)
            return st;
        scheme_coverage coverage;
        return instrument(p, (twin_pass *[]){scheme_pass(&config, p, &coverage), NULL},
                          &(instrument_options){0}, &layout, text, d);
    }
    proof result = {0};
    if (opts->settings.proofs == PROOFS_ON)
        prove(prover_create(p), NULL, &result);
    status st = bounds_instrument(&(bounds_config){.needs = result.needs}, p,
                                  (instrument_options){0}, &layout, text, d);
    if (st == ST_OK && layout.may_round_differently)
        escape_print_line(stderr, "warpsan: note: in a function, %s", ROUNDING_DOUBT);
    proof_free(&result);
    return st;
}

static status print_image(const image *img, const options *opts, diag *d)
{
    arena *mem = arena_create();
    ptx_units units = {0};
    ptx_module *m = NULL;
    strbuf text = {0};
    status st = image_ptx_newest(mem, img, &units, d);
    if (st == ST_OK)
        st = ptx_parse_units(mem, units.at, units.count, &m, d);
    if (st == ST_OK)
        st = ptx_parse_bodies(m, d);
    if (st == ST_OK)
        st = render(m, opts, &text, d);
    for (char *rest = text.at; st == ST_OK && rest && *rest;)
        escape_print_line(stdout, "%s", strsep(&rest, "\n"));
    strbuf_free(&text);
    arena_destroy(mem);
    return st;
}

/* An image without PTX is an error only if none has any. */
static status print_file(arena *mem, str contents, const options *opts, diag *d)
{
    image_list images = {0};
    status st = image_list_file(mem, text_decode(mem, contents), &images, d);
    size_t printed = 0;
    for (size_t i = 0; st == ST_OK && i < images.count; i++) {
        st = print_image(&images.at[i], opts, d);
        printed += st == ST_OK;
        if (st == ST_NOT_FOUND && (printed || i + 1 < images.count))
            st = ST_OK;
    }
    return st;
}

int ptx_main(__attribute__((unused)) int argc, char **argv)
{
    options opts = {0};
    diag d, cause;
    if (options_parse(COMMAND_PTX, argv + 1, &opts, &d) != ST_OK)
        return cli_fail(&d);
    if (opts.help)
        return cli_print_help(COMMAND_PTX, usage);
    const char *path = opts.operands[0];
    if (!path || opts.operands[1])
        return cli_fail(&(diag){"ptx takes one file; see warpsan ptx --help"});
    arena *mem = arena_create();
    str contents;
    status st = file_read(mem, path, &contents, &d);
    if (st == ST_OK && (st = print_file(mem, contents, &opts, &cause)) != ST_OK)
        diag_set(&d, "%s: %s", path, cause.message);
    arena_destroy(mem);
    if (st == ST_OK && (fflush(stdout) || ferror(stdout)))
        st = DIAG(&d, ST_SYSTEM, "cannot write the output");
    return st == ST_OK ? 0 : cli_fail(&d);
}
