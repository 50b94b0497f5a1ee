/* Reads the launch that recorded.h describes. */
#include "prove/recorded.h"

#include "base/file.h"
#include "ptx/parse.h"

enum { ADDRESS = 1 << 30, BUFFER_ALIGNMENT = 16 };

static proof_input number(int64_t value)
{
    return (proof_input){{value, value, 1}};
}

/* The numbers that follow a word. */
static bool read_numbers(const char *text, const char *word, uint32_t *out, size_t count)
{
    char *at = strstr(text, word);
    for (size_t i = 0; at && i < count; i++)
        out[i] = (uint32_t)strtoul(i ? at : at + strlen(word), &at, 10);
    return at;
}

static proof_input read_argument(arena *mem, const char *line, uint32_t offset_bytes)
{
    const char *at = strstr(line, arena_printf(mem, " %u:", offset_bytes));
    at = at ? strchr(at, ':') + 1 : "0";
    if (*at != '[')
        return number(strtoll(at, NULL, 10));
    return (proof_input){number(ADDRESS).numbers, .is_pointer = true,
                         .align_bytes = BUFFER_ALIGNMENT, .room = {0, strtoll(at + 1, NULL, 10)}};
}

status recorded_launch_read(arena *mem, const char *path, recorded_launch *out, diag *d)
{
    str text;
    ptx_module *m;
    uint32_t grid[GRID_INPUTS];
    *out = (recorded_launch){0};
    status st = file_read(mem, path, &text, d);
    if (st != ST_OK || (st = ptx_parse(mem, text, &m, d)) != ST_OK)
        return st;
    const char *line = strstr(text.at, "// arguments");
    if (!line || !read_numbers(text.at, "// grid", grid, GRID_INPUTS) ||
        !read_numbers(text.at, "block", out->launch.block, 3) ||
        !read_numbers(text.at, "shared", &out->launch.shared_bytes, 1))
        return DIAG(d, ST_BAD_INPUT, "%s records no launch", path);
    line = arena_strndup(mem, line, strcspn(line, "\n"));
    out->prover = prover_create(out->program = program_analyse(m, NULL));
    proof_input *input = ARENA_ARRAY(mem, proof_input, GRID_INPUTS + out->prover->slots.count);
    out->launch.inputs = input;
    for (int axis = 0; axis < GRID_INPUTS; axis++)
        *input++ = number(grid[axis]);
    VEC_EACH (slot, out->prover->slots)
        *input++ = read_argument(mem, line, slot->offset_bytes);
    return ST_OK;
}
