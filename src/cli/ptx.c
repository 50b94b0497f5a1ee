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

static const char usage[] =
    "usage: warpsan ptx [--original | --proofs off | --scheme NAME] FILE\n"
    "\n"
    "Prints the checked PTX of a PTX file, fatbin, cubin or executable.\n"
    "\n"
    "  --original                   print the PTX as it was read, without checks\n"
    "  --proofs off                 also check the accesses that are safe in any launch\n"
    "  --scheme NAME                insert the checks of one of the papers\n"
    "  --scheme-option KEY[=VALUE]  vary the scheme; may be repeated\n";

typedef struct {
    enum { SHOW_UNPROVED, SHOW_ALL_CHECKS, SHOW_ORIGINAL } shown;
    scheme_config scheme; /* without a name for the default engine */
} view;

static status render(ptx_module *m, view wanted, strbuf *text, diag *d)
{
    if (wanted.shown == SHOW_ORIGINAL) {
        ptx_print(m, text);
        return ST_OK;
    }
    program *p = program_analyse(m, NULL);
    twin_layout layout;
    if (wanted.scheme.name)
        return scheme_instrument(&wanted.scheme, p, (instrument_options){0}, &layout,
                                 &(scheme_coverage){0}, text, d);
    proof result = {0};
    if (wanted.shown == SHOW_UNPROVED)
        prove(prover_create(p), NULL, &result);
    status st = bounds_instrument(&(bounds_config){.needs = result.needs}, p,
                                  (instrument_options){0}, &layout, text, d);
    proof_free(&result);
    return st;
}

static status print_image(const image *img, view wanted, diag *d)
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
        st = render(m, wanted, &text, d);
    for (char *rest = text.at; st == ST_OK && rest && *rest;)
        escape_print_line(stdout, "%s", strsep(&rest, "\n"));
    strbuf_free(&text);
    arena_destroy(mem);
    return st;
}

/* An image without PTX is an error only if none has any. */
static status print_file(arena *mem, str contents, view wanted, diag *d)
{
    image_list images = {0};
    status st = image_list_file(mem, contents, &images, d);
    size_t printed = 0;
    for (size_t i = 0; st == ST_OK && i < images.count; i++) {
        st = print_image(&images.at[i], wanted, d);
        printed += st == ST_OK;
        if (st == ST_NOT_FOUND && (printed || i + 1 < images.count))
            st = ST_OK;
    }
    return st;
}

/* Of `--name VALUE` or `--name=VALUE`; NULL if the argument is neither. */
static const char *take_value(char ***argv, const char *name)
{
    const char *rest = text_starts_with(**argv, name) ? **argv + strlen(name) : "?";
    return *rest == '=' ? rest + 1 : !*rest && (*argv)[1] ? *++*argv : NULL;
}

static status parse(arena *mem, char **argv, view *wanted, const char **path, diag *d)
{
    const char *value, *scheme_name = "default", *scheme_options = NULL;
    for (; *argv; argv++) {
        if (text_is(*argv, "--original"))
            wanted->shown = SHOW_ORIGINAL;
        else if ((value = take_value(&argv, "--scheme")))
            scheme_name = value;
        else if ((value = take_value(&argv, "--scheme-option")))
            scheme_options =
                scheme_options ? arena_printf(mem, "%s,%s", scheme_options, value) : value;
        else if ((value = take_value(&argv, "--proofs")) && text_is(value, "off"))
            wanted->shown = SHOW_ALL_CHECKS;
        else if (value || *path || **argv == '-')
            return DIAG(d, ST_BAD_INPUT, "unexpected argument '%s'; see warpsan ptx --help", *argv);
        else
            *path = *argv;
    }
    if (!*path)
        return DIAG(d, ST_BAD_INPUT, "ptx needs a file; see warpsan ptx --help");
    if (text_is(scheme_name, "default"))
        return scheme_options ? DIAG(d, ST_BAD_INPUT, "--scheme-option needs a --scheme") : ST_OK;
    return scheme_configure(scheme_name, scheme_options ? scheme_options : "", &wanted->scheme, d);
}

int ptx_main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (text_is(argv[i], "--help") || text_is(argv[i], "-h"))
            return fputs(usage, stdout) < 0;
    arena *mem = arena_create();
    view wanted = {0};
    const char *path = NULL;
    diag d, cause;
    str contents;
    status st = parse(mem, argv + 1, &wanted, &path, &d);
    if (st == ST_OK)
        st = file_read(mem, path, &contents, &d);
    if (st == ST_OK && (st = print_file(mem, contents, wanted, &cause)) != ST_OK)
        diag_set(&d, "%s: %s", path, cause.message);
    arena_destroy(mem);
    if (st == ST_OK && (fflush(stdout) || ferror(stdout)))
        st = DIAG(&d, ST_SYSTEM, "cannot write the output");
    return st == ST_OK ? 0 : cli_fail(&d);
}
