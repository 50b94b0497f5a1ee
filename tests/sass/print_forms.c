/* print_forms FILE: prints a kernel in PTX for each instruction form, after a line "// FORM". */
#include "conformance/forms.h"

#include <err.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "usage: print_forms FILE");
    arena *mem = arena_create();
    family_list families = families_read(mem, argv[1]);
    strbuf out = {0};
    unsigned count = 0;
    VEC_EACH (each, families) {
        VEC_EACH (f, each->forms) {
            strbuf_printf(&out, "// %s\n", f->text);
            form_print_kernel(f, arena_printf(mem, "form%u", count++), &out);
        }
    }
    fwrite(out.at, 1, out.length, stdout);
    strbuf_free(&out);
    arena_destroy(mem);
    return 0;
}
