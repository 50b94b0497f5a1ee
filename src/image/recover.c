/* Recovers the PTX inside a cubin, and restores its source lines.
 *
 * ptxas keeps the text with NUL for each newline, and blanks .file, .loc and debug data. One line
 * table maps machine code to lines of that text, and another maps it to source lines. Joined by
 * address, they place each PTX instruction that became machine code. Any other instruction keeps
 * the place of the one before it. */
#include "image/recover.h"

#include "base/map.h"
#include "image/line_table.h"

#include <ctype.h>
#include <limits.h>

#define TEXT_SECTION ".nv_debug_ptx_txt"
/* The syntax of an inlined .loc demands a function name. Reports need none, so all share one. */
#define NAME_LABEL "$L__recovered_name"

enum { INLINING_LIMIT = 256 };

typedef struct {
    str text;
    size_t statement;       /* the line on which its statement starts */
    const line_row *source; /* of a statement that starts here; or NULL */
} ptx_line;

typedef VEC(const line_row *) row_list;

typedef struct {
    arena *scratch;
    line_table ptx, source;
    const line_row **by_address; /* the rows of `source` */
    strmap rows_by_text; /* from a section's name to a row_list: those of `ptx` that cover code */

    VEC(ptx_line) lines;
    bool *file_is_used;
    VEC(uint32_t) used_files;
    bool has_inlining;
    strbuf out;
} recovery;

static int compare_code(const line_row *a, const line_row *b)
{
    if (a->symbol != b->symbol)
        return a->symbol < b->symbol ? -1 : 1;
    return (a->address > b->address) - (a->address < b->address);
}

/* Of several rows for one address the last holds, so their order must survive. */
static int compare_rows(const void *left, const void *right)
{
    const line_row *a = *(const line_row *const *)left, *b = *(const line_row *const *)right;
    int order = compare_code(a, b);
    return order ? order : (a > b) - (a < b);
}

static void sort_source_rows(recovery *r)
{
    size_t count = r->source.rows.count;
    r->by_address = ARENA_ARRAY(r->scratch, const line_row *, count + 1);
    for (size_t i = 0; i < count; i++)
        r->by_address[i] = &r->source.rows.at[i];
    qsort(r->by_address, count, sizeof *r->by_address, compare_rows);
}

static const line_row *source_of(const recovery *r, const line_row *code)
{
    size_t low = 0, high = r->source.rows.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_code(r->by_address[middle], code) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    const line_row *row = low ? r->by_address[low - 1] : NULL;
    return row && row->symbol == code->symbol && row->file ? row : NULL;
}

/* The last character that is neither blank nor in a comment; or 0. */
static char last_mark(str line)
{
    const char *comment = memmem(line.at, line.length, "//", 2);
    size_t length = comment ? (size_t)(comment - line.at) : line.length;
    while (length && isspace((unsigned char)line.at[length - 1]))
        length--;
    return length ? line.at[length - 1] : 0;
}

static void split_lines(recovery *r, str text)
{
    r->lines.count = 0;
    size_t statement = 0;
    bool between_statements = true;
    for (reader rest = {text}; rest.rest.length;) {
        str line = reader_take(&rest, strnlen(rest.rest.at, rest.rest.length));
        reader_take(&rest, 1);
        if (between_statements)
            statement = r->lines.count;
        VEC_PUSH(r->scratch, r->lines, (ptx_line){line, statement});
        char mark = last_mark(line);
        if (mark)
            between_statements = strchr(";:{}", mark) != NULL;
    }
}

static str text_key(const char *section_name)
{
    return (str){section_name, strnlen(section_name, PATH_MAX)};
}

/* A linked cubin has one text for each of its units. */
static void group_ptx_rows(recovery *r)
{
    for (size_t i = 0; i < r->ptx.rows.count; i++) {
        const line_row *row = &r->ptx.rows.at[i];
        if (i + 1 < r->ptx.rows.count && compare_code(row, row + 1) == 0)
            continue;
        str key = text_key(row->file ? r->ptx.files.at[row->file - 1] : TEXT_SECTION);
        row_list *rows = strmap_get(&r->rows_by_text, key);
        if (!rows)
            strmap_put(r->scratch, &r->rows_by_text, key, rows = ARENA_NEW(r->scratch, row_list));
        VEC_PUSH(r->scratch, *rows, row);
    }
}

static void place_lines(recovery *r, const char *section_name)
{
    row_list *rows = strmap_get(&r->rows_by_text, text_key(section_name));
    if (!rows)
        return;
    VEC_EACH (each, *rows) {
        const line_row *row = *each;
        if (row->line - 1 >= r->lines.count)
            continue;
        ptx_line *first = &r->lines.at[r->lines.at[row->line - 1].statement];
        if (!first->source)
            first->source = source_of(r, row);
    }
    rows->count = 0;
}

static void print_place(recovery *r, const line_row *row)
{
    if (!r->file_is_used[row->file])
        VEC_PUSH(r->scratch, r->used_files, row->file);
    r->file_is_used[row->file] = true;
    strbuf_printf(&r->out, "%u %u %u", row->file, row->line, row->column);
}

/* A call site must be declared before what is inlined there. */
static void print_loc(recovery *r, const line_row *row, unsigned depth)
{
    const line_row *caller = row->caller ? &r->source.rows.at[row->caller - 1] : NULL;
    bool inlined = caller && caller->file && depth < INLINING_LIMIT;
    if (inlined)
        print_loc(r, caller, depth + 1);
    strbuf_puts(&r->out, ".loc ");
    print_place(r, row);
    if (inlined) {
        strbuf_puts(&r->out, ", function_name " NAME_LABEL ", inlined_at ");
        print_place(r, caller);
        r->has_inlining = true;
    }
    strbuf_puts(&r->out, "\n");
}

static bool starts_instruction(const recovery *r, size_t index)
{
    str text = r->lines.at[index].text;
    return r->lines.at[index].statement == index && text.length &&
           (isalpha((unsigned char)text.at[0]) || text.at[0] == '@');
}

/* With its debug data gone, the text may not claim `.target sm_90, debug`. */
static void print_line(recovery *r, str text)
{
    const char *claim = NULL, *end = text.at + text.length;
    if (bytes_start_with(text, ".target"))
        claim = memmem(text.at, text.length, ", debug", strlen(", debug"));
    if (claim) {
        strbuf_add(&r->out, (str){text.at, claim - text.at});
        text.at = claim + strlen(", debug");
    }
    strbuf_add(&r->out, (str){text.at, end - text.at});
    strbuf_puts(&r->out, "\n");
}

static void print_lines(recovery *r)
{
    const line_row *wanted = NULL, *printed = NULL;
    bool in_debug_section = false;
    for (size_t i = 0; i < r->lines.count; i++) {
        const ptx_line *line = &r->lines.at[i];
        if (in_debug_section || bytes_start_with(line->text, ".section")) {
            in_debug_section = last_mark(line->text) != '}';
            continue;
        }
        wanted = line->source ? line->source : wanted;
        if (wanted && wanted != printed && starts_instruction(r, i))
            print_loc(r, printed = wanted, 0);
        if (line->text.length)
            print_line(r, line->text);
    }
}

static void print_files(recovery *r)
{
    while (r->used_files.count) {
        uint32_t number = VEC_POP(r->used_files);
        r->file_is_used[number] = false;
        strbuf_printf(&r->out, ".file %u \"", number);
        for (const char *c = r->source.files.at[number - 1]; *c; c++)
            strbuf_printf(&r->out, strchr("\"\\\n", *c) ? "\\%03o" : "%c", *c);
        strbuf_puts(&r->out, "\"\n");
    }
    if (r->has_inlining)
        strbuf_puts(&r->out, ".section .debug_str\n{\n" NAME_LABEL ":\n.b8 95,0\n}\n");
}

static str recover_unit(arena *mem, recovery *r, const elf_section *section)
{
    r->has_inlining = false;
    split_lines(r, section->bytes);
    place_lines(r, section->name);
    strbuf_puts(&r->out, "// Recovered from a cubin\n");
    print_lines(r);
    print_files(r);
    str unit = {arena_strndup(mem, r->out.at, r->out.length), r->out.length};
    strbuf_free(&r->out);
    return unit;
}

bool recover_ptx(arena *mem, const elf_file *cubin, ptx_units *out)
{
    recovery r = {.scratch = arena_create()};
    r.ptx = line_table_read(r.scratch, cubin, ".nv_debug_line_sass");
    r.source = line_table_read(r.scratch, cubin, ".debug_line");
    r.file_is_used = ARENA_ARRAY(r.scratch, bool, r.source.files.count + 1);
    sort_source_rows(&r);
    group_ptx_rows(&r);
    size_t units_before = out->count;
    VEC_EACH (section, cubin->sections)
        if (text_starts_with(section->name, TEXT_SECTION) && section->bytes.length)
            VEC_PUSH(mem, *out, recover_unit(mem, &r, section));
    arena_destroy(r.scratch);
    return out->count > units_before;
}
