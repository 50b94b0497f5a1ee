/* Finds the row of the tables that explains a word. */
#include "sass/encoding.h"

#include <assert.h>
#include <pthread.h>

#define CODE ((sass_field){0, 9})
#define FORM ((sass_field){9, 3})
#define FORM_IS_UNIFORM ((sass_field){91, 1})
#define SCHEDULE ((sass_field){105, 21})

enum { CODES = 1 << 9, MOST_ROWS_OF_A_CODE = 24 };

static const sass_row *rows_by_code[CODES][MOST_ROWS_OF_A_CODE + 1];

static void index_row(const sass_row *row)
{
    const sass_row **rows = rows_by_code[row->code];
    unsigned count = 0;
    while (rows[count])
        count++;
    assert(count < MOST_ROWS_OF_A_CODE);
    rows[count] = row;
}

static void index_tables(void)
{
    static const sass_row *const tables[] = {
        sass_integer_rows, sass_float_rows,   sass_memory_rows,  sass_async_rows,
        sass_matrix_rows,  sass_texture_rows, sass_control_rows,
    };
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const sass_row *row = tables[i]; row->parts; row++)
            index_row(row);
}

unsigned sass_family(unsigned sm)
{
    static const uint8_t families[] = {
        [75] = SM75, [80] = SM80,   [86] = SM86,   [87] = SM86,   [89] = SM89,
        [90] = SM90, [100] = SM100, [103] = SM100, [120] = SM120, [121] = SM120,
    };
    return sm < COUNT_OF(families) ? families[sm] : 0;
}

bool sass_knows_architecture(unsigned sm)
{
    return sass_family(sm) != 0;
}

static bool read_parts(sass_reader *r)
{
    for (const sass_part *const *part = r->row->parts; *part; part++)
        if (sass_holds_for(r, (*part)->only) && !(*part)->read(r, *part))
            return false;
    return true;
}

/* Takes a copy of the reader, so that the next row starts afresh. */
static bool read_row(sass_reader r, const sass_row *row)
{
    if (!(row->forms & r.form) || !(row->families & r.family))
        return false;
    sass_instr *out = r.out;
    r.row = row;
    out->operand_count = out->modifier_count = out->access_bytes = 0;
    if (!read_parts(&r))
        return false;
    out->guard.is_negated = sass_take_bit(&r, SASS_GUARD.at + SASS_GUARD.bits - 1);
    return sass_take_register(&r, FILE_P, SASS_GUARD.at, 1, &out->guard.reg) &&
           !(out->word & ~r.explained);
}

bool sass_decode(unsigned sm, sass_word word, uint32_t offset_bytes, sass_instr *out)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, index_tables);

    *out = (sass_instr){.word = word};
    sass_reader r = {.family = sass_family(sm), .offset_bytes = offset_bytes, .out = out};
    r.form = 1u << sass_take(&r, FORM);
    if (sass_take(&r, FORM_IS_UNIFORM))
        r.form *= U1 / F1;
    sass_take(&r, SCHEDULE);
    for (const sass_row **row = rows_by_code[sass_take(&r, CODE)]; *row; row++) {
        if (read_row(r, *row)) {
            out->op = (*row)->op;
            return true;
        }
    }
    *out = (sass_instr){.word = word};
    return false;
}
