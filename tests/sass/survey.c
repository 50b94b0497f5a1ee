/* The decoder's side of compare.py.
 *
 * survey kernels SM FILE...   Reads every kernel for that architecture in cubins or in programs and
 *                             libraries. Prints "read NAME" or "refused NAME: REASON" for each, and
 *                             "word HEX" for a few words of each shape in their code. NVIDIA's
 *                             closed libraries are left alone.
 * survey words SM             Decodes the raw code on standard input. Prints a line for each word:
 *                             its text and its registers, as in "MOV R1, R2; ^R1 vR2", or nothing.
 */
#include "base/file.h"
#include "base/map.h"
#include "image/closed.h"
#include "image/image.h"
#include "sass/flow.h"

#include <err.h>
#include <inttypes.h>
#include <stdio.h>

enum { WORDS_OF_A_SHAPE = 4 };

/* The opcode and the bits where most modifiers lie. */
static uint64_t shape_of(sass_word word)
{
    return sass_get(word, (sass_field){0, 12}) | sass_get(word, (sass_field){72, 33}) << 12;
}

static void print_new_words(str code)
{
    static intmap shapes;
    static char tally[WORDS_OF_A_SHAPE];
    for (size_t at = 0; at + SASS_INSTR_BYTES <= code.length; at += SASS_INSTR_BYTES) {
        sass_word word;
        memcpy(&word, code.at + at, sizeof word);
        char *seen = intmap_get(&shapes, shape_of(word));
        if (seen != &tally[WORDS_OF_A_SHAPE - 1]) {
            intmap_put(&shapes, shape_of(word), seen ? seen + 1 : tally);
            printf("word %016" PRIx64 "%016" PRIx64 "\n", (uint64_t)(word >> 64), (uint64_t)word);
        }
    }
}

static void survey_kernel(const cubin *file, const char *name)
{
    arena *mem = arena_create();
    cubin_kernel kernel = {0};
    sass_code code;
    diag d;
    if (cubin_find_kernel(mem, file, name, &kernel, &d) == ST_OK &&
        sass_read_kernel(mem, &kernel, &code, &d) == ST_OK)
        printf("read %s\n", name);
    else
        printf("refused %s: %s\n", name, d.message);
    print_new_words(kernel.code);
    arena_destroy(mem);
}

static void survey_image(closed_hosts *hosts, const char *path, const image *img, unsigned sm)
{
    arena *mem = arena_create();
    str bytes = image_cubin_for_device(mem, img, sm);
    cubin file;
    diag d;
    if (bytes.length && cubin_open(mem, bytes, &file, &d) != ST_OK)
        errx(1, "%s", d.message);
    if (bytes.length && file.sm == sm && !closed_library_of(hosts, path, img, &file) &&
        !cubin_closed_library(&file)) {
        cubin_names names = cubin_kernel_names(mem, &file);
        VEC_EACH (name, names)
            survey_kernel(&file, *name);
    }
    arena_destroy(mem);
}

static void survey_file(const char *path, unsigned sm)
{
    arena *mem = arena_create();
    str contents;
    image_list images;
    diag d;
    if (file_read(mem, path, &contents, &d) != ST_OK ||
        image_list_file(mem, contents, &images, &d) != ST_OK)
        errx(1, "%s: %s", path, d.message);
    closed_hosts hosts = {0};
    VEC_EACH (img, images)
        survey_image(&hosts, path, img, sm);
    closed_hosts_free(&hosts);
    arena_destroy(mem);
}

static void print_registers(sass_register reg, bool is_def, void *text)
{
    for (unsigned i = 0; i < reg.count; i++)
        strbuf_printf(text, " %c%s%u", is_def ? '^' : 'v', sass_file_name(reg.file),
                      reg.number + i);
}

static void survey_words(unsigned sm)
{
    sass_word word;
    for (uint32_t offset = 0; fread(&word, sizeof word, 1, stdin); offset += sizeof word) {
        sass_instr instr;
        strbuf text = {0};
        if (sass_decode(sm, word, offset, &instr)) {
            sass_print(&instr, &text);
            strbuf_puts(&text, ";");
            sass_visit_registers(&instr, print_registers, &text);
        }
        puts(text.at ? text.at : "");
        strbuf_free(&text);
    }
}

int main(int argc, char **argv)
{
    unsigned sm = argc > 2 ? strtoul(argv[2], NULL, 10) : 0;
    if (argc == 3 && text_is(argv[1], "words")) {
        survey_words(sm);
    } else if (argc > 3 && text_is(argv[1], "kernels")) {
        for (int i = 3; i < argc; i++)
            survey_file(argv[i], sm);
    } else {
        errx(2, "usage: survey kernels SM FILE... | survey words SM");
    }
    return 0;
}
