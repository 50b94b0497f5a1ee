/* `warpsan ptx FILE`: the checked PTX, as it is when nothing is known about the launches. */
#include "base/file.h"
#include "cli/cli.h"
#include "image/image.h"
#include "instrument/instrument.h"
#include "prove/prove.h"
#include "ptx/parse.h"
#include "ptx/print.h"

#include <stdio.h>

static const char usage[] = "usage: warpsan ptx [--original | --proofs off] FILE\n"
                            "\n"
                            "Prints the checked PTX of a PTX file, fatbin, cubin or executable.\n"
                            "\n"
                            "  --original    print the PTX as it was read, without checks\n"
                            "  --proofs off  also check the accesses that are safe in any launch\n";

typedef enum { SHOW_UNPROVED, SHOW_ALL_CHECKS, SHOW_ORIGINAL } view;

static status render(ptx_module *m, view wanted, strbuf *text, diag *d)
{
    if (wanted == SHOW_ORIGINAL) {
        ptx_print(m, text);
        return ST_OK;
    }
    program *p = program_analyse(m, NULL);
    proof result = {0};
    if (wanted == SHOW_UNPROVED)
        prove(prover_create(p), NULL, &result);
    twin_layout layout;
    status st = instrument(p, &(instrument_options){result.needs}, &layout, text, d);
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
    if (st == ST_OK)
        fputs(text.at, stdout);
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

int ptx_main(int argc, char **argv)
{
    view wanted = SHOW_UNPROVED;
    const char *path = NULL;
    diag d, cause;
    for (int i = 1; i < argc; i++) {
        if (text_is(argv[i], "--help") || text_is(argv[i], "-h"))
            return fputs(usage, stdout) < 0;
        if (text_is(argv[i], "--original")) {
            wanted = SHOW_ORIGINAL;
        } else if (text_is(argv[i], "--proofs=off") ||
                   (text_is(argv[i], "--proofs") && i + 1 < argc && text_is(argv[++i], "off"))) {
            wanted = SHOW_ALL_CHECKS;
        } else if (path || argv[i][0] == '-') {
            diag_set(&d, "unexpected argument '%s'; see warpsan ptx --help", argv[i]);
            return cli_fail(&d);
        } else {
            path = argv[i];
        }
    }
    arena *mem = arena_create();
    str contents;
    status st = path ? file_read(mem, path, &contents, &d)
                     : DIAG(&d, ST_BAD_INPUT, "ptx needs a file; see warpsan ptx --help");
    if (st == ST_OK && (st = print_file(mem, contents, wanted, &cause)) != ST_OK)
        diag_set(&d, "%s: %s", path, cause.message);
    arena_destroy(mem);
    if (st == ST_OK && (fflush(stdout) || ferror(stdout)))
        st = DIAG(&d, ST_SYSTEM, "cannot write the output");
    return st == ST_OK ? 0 : cli_fail(&d);
}
