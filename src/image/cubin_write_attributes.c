/* Carries over what a cubin tells the driver about a kernel: its attributes and its call graph. */
#include "image/cubin_writer.h"

typedef VEC(uint32_t) words;

typedef struct {
    cubin_writer *w;
    strbuf *out;
    bool has_added_parameter, has_exits;
} copier;

static void add_number(copier *c, attribute a)
{
    const uint8_t bytes[] = {a.format, a.id, a.number & UINT8_MAX, a.number >> 8};
    bytes_add(c->out, bytes, sizeof bytes);
}

static void add_sized(copier *c, uint8_t id, const void *value, uint16_t size_bytes)
{
    add_number(c, (attribute){.format = FORMAT_SIZED, .id = id, .number = size_bytes});
    bytes_add(c->out, value, size_bytes);
}

/* Past MAX_SMALL_ARGUMENT_BYTES, all parameters take the large form. */
static void add_parameter(copier *c, parameter_record record, uint32_t size_bytes, uint32_t hints)
{
    bool is_large = writer_arguments_bytes(c->w) > MAX_SMALL_ARGUMENT_BYTES;
    record.details = is_large ? hints << LARGE_PARAMETER_HINTS_SHIFT | size_bytes
                              : size_bytes << PARAMETER_SIZE_SHIFT | PARAMETER_IN_BANK | hints;
    add_sized(c, is_large ? ATTRIBUTE_LARGE_PARAMETER : ATTRIBUTE_PARAMETER, &record,
              sizeof record);
}

static void add_new_parameter(copier *c)
{
    const cubin_kernel *k = c->w->k;
    uint32_t size_bytes = c->w->edit->added_parameter_bytes;
    parameter_record record = {.ordinal = k->parameters.count,
                               .offset_bytes = cubin_added_parameter_offset(k)};
    if (size_bytes && !c->has_added_parameter)
        add_parameter(c, record, size_bytes, 0);
    c->has_added_parameter = true;
}

static void copy_parameter(copier *c, const attribute *a)
{
    parameter_record record = {0};
    bytes_copy(a->value, 0, &record, sizeof record);
    add_new_parameter(c); /* the assembler lists the last one first */
    if (a->id == ATTRIBUTE_PARAMETER)
        add_parameter(c, record, parameter_size(a, record), record.details & PARAMETER_HINTS_MASK);
    else
        add_sized(c, a->id, &record, sizeof record);
}

static void add_parameters_size(copier *c)
{
    add_number(c,
               (attribute){FORMAT_SHORT, ATTRIBUTE_PARAMETERS_SIZE, writer_arguments_bytes(c->w)});
}

static void add_parameter_bank(copier *c)
{
    const cubin_writer *w = c->w;
    uint32_t value[] = {0, writer_arguments_bytes(w) << 16 | w->k->arguments_offset};
    const symbol_entry *entry =
        cubin_section_entry(w->file, w->k->sections->arguments)->first_symbol;
    for (; entry; entry = entry->next_in_section)
        if (ELF64_ST_TYPE(entry->raw.st_info) == STT_SECTION)
            value[0] = writer_symbol(w, entry)->number;
    add_sized(c, ATTRIBUTE_PARAMETER_BANK, value, sizeof value);
}

static uint32_t new_kernel_figure(const cubin_edit *edit, uint8_t id, uint32_t figure)
{
    if (id == ATTRIBUTE_REGISTERS)
        return edit->registers;
    bool is_unknown = figure == UINT32_MAX || (id == ATTRIBUTE_MAX_STACK_SIZE && !figure);
    return is_unknown ? figure : figure + edit->added_stack_bytes;
}

static void copy_function_figure(copier *c, const attribute *a)
{
    const cubin_writer *w = c->w;
    uint32_t value[] = {writer_symbol_number(w, attribute_word(a, 0)), attribute_word(a, 1)};
    if (value[0] == writer_symbol(w, w->k->sections->symbol)->number)
        value[1] = new_kernel_figure(w->edit, a->id, value[1]);
    if (value[0])
        add_sized(c, a->id, value, sizeof value);
}

static int compare_move(const void *offset, const void *move)
{
    uint32_t left = *(const uint32_t *)offset, right = ((const cubin_move *)move)->from_bytes;
    return (left > right) - (left < right);
}

static void follow_move(const cubin_edit *edit, uint32_t *offset)
{
    const cubin_move *move = edit->moves.count ? bsearch(offset, edit->moves.at, edit->moves.count,
                                                         sizeof *move, compare_move)
                                               : NULL;
    if (move)
        *offset = move->to_bytes;
}

static bool renumber_symbols(const cubin_writer *w, words list)
{
    VEC_EACH (word, list)
        if (!(*word = writer_symbol_number(w, *word)))
            return false;
    return true;
}

/* A target stays, since what replaces a moved instruction leads to it. */
static void move_jumps(const cubin_edit *edit, words list)
{
    enum { COUNT_WORD = 2, HEAD_WORDS };
    for (size_t i = 0; i + HEAD_WORDS <= list.count;
         i += HEAD_WORDS + (size_t)list.at[i + COUNT_WORD])
        follow_move(edit, &list.at[i]);
}

static bool move_records(const cubin_edit *edit, const attribute *a, words list)
{
    attribute_layout layout = attribute_layout_of(a);
    size_t record_words = layout.record_bytes / sizeof *list.at;
    for (size_t i = 0; i < list.count; i += record_words) {
        bool is_other_annotation = a->id == ATTRIBUTE_ANNOTATIONS && list.at[i] != ANNOTATION_SPILL;
        if (is_other_annotation || i + record_words > list.count)
            return false;
        follow_move(edit, &list.at[i + layout.offset_place / sizeof *list.at]);
    }
    return true;
}

static bool update_list(const cubin_writer *w, const attribute *a, words list)
{
    switch (attribute_layout_of(a).holds) {
    case HOLDS_SYMBOLS:
        return renumber_symbols(w, list);
    case HOLDS_OFFSETS:
        return move_records(w->edit, a, list);
    case HOLDS_JUMPS:
        move_jumps(w->edit, list);
        return true;
    default:
        return false;
    }
}

static bool copy_list(copier *c, const attribute *a)
{
    words list = {0};
    for (size_t i = 0; i < attribute_word_count(a); i++)
        VEC_PUSH(c->w->mem, list, attribute_word(a, i));
    if (!update_list(c->w, a, list))
        return false;
    if (a->id == ATTRIBUTE_EXITS && !c->has_exits) {
        VEC_EACH (offset, c->w->edit->added_exits)
            VEC_PUSH(c->w->mem, list, *offset);
        c->has_exits = true;
    }
    size_t size_bytes = list.count * sizeof *list.at;
    if (size_bytes && size_bytes <= UINT16_MAX)
        add_sized(c, a->id, list.at, size_bytes);
    return size_bytes <= UINT16_MAX;
}

static bool copy_by_layout(copier *c, attribute a)
{
    attribute_contents holds = attribute_layout_of(&a).holds;
    if (a.format != FORMAT_SIZED)
        add_number(c, a);
    else if (holds == HOLDS_NUMBERS || !attribute_word_count(&a))
        add_sized(c, a.id, a.value.at, a.value.length);
    else if (holds == HOLDS_SYMBOL_FIRST)
        copy_function_figure(c, &a);
    else
        return copy_list(c, &a);
    return true;
}

/* False if it may hold a symbol or an offset that we cannot find in it. */
static bool copy_attribute(copier *c, attribute a)
{
    switch (a.id) {
    case ATTRIBUTE_PARAMETER:
    case ATTRIBUTE_LARGE_PARAMETER:
        copy_parameter(c, &a);
        return true;
    case ATTRIBUTE_PARAMETERS_SIZE:
        add_parameters_size(c);
        return true;
    case ATTRIBUTE_PARAMETER_BANK:
        add_parameter_bank(c);
        return true;
    case ATTRIBUTE_MAX_REGISTERS:
        a.number = MAX(a.number, c->w->edit->registers);
        return copy_by_layout(c, a);
    default:
        return copy_by_layout(c, a);
    }
}

/* A kernel with no parameters, or one that never ends, has no attributes to change for them. */
static void add_missing(copier *c)
{
    if (!c->w->k->parameters.count && c->w->edit->added_parameter_bytes) {
        add_new_parameter(c);
        add_parameters_size(c);
        add_parameter_bank(c);
    }
    if (!c->has_exits)
        copy_list(c, &(attribute){.format = FORMAT_SIZED, .id = ATTRIBUTE_EXITS});
}

status writer_copy_attributes(cubin_writer *w, const elf_section *section)
{
    copier c = {.w = w, .out = &writer_section(w, section)->bytes};
    strbuf_free(c.out);
    reader r = {section->bytes};
    for (attribute a; attribute_next(&r, &a);)
        if (!copy_attribute(&c, a))
            return DIAG(w->d, ST_UNSUPPORTED, "its attribute 0x%02x is not understood", a.id);
    if (section == w->k->sections->attributes)
        add_missing(&c);
    return ST_OK;
}

/* A call graph has four lists of pairs, each after a mark. A pair starts with a function, and ends
 * with another or with the name of a prototype. .nv.prototype is one such list with no mark. */
enum { LIST_CALLS = -1, LIST_PROTOTYPES = -2, LIST_INDIRECT_CALLS = -3 };

/* What a function calls, the kernel that has taken it in now does. */
static uint32_t caller_number(const cubin_writer *w, uint32_t number)
{
    const struct cubin_index *index = w->file->index;
    bool is_taken_in = number < index->symbol_count && !w->symbols[number].is_kept &&
                       cubin_piece_of(w->k, &index->symbols[number]);
    return is_taken_in ? writer_symbol(w, w->k->sections->symbol)->number
                       : writer_symbol_number(w, number);
}

/* False if it names a function that is left out. */
static bool renumber_pair(cubin_writer *w, int32_t list, uint32_t pair[2])
{
    pair[0] = list == LIST_CALLS ? caller_number(w, pair[0]) : writer_symbol_number(w, pair[0]);
    if (!pair[0])
        return false;
    if (list == LIST_PROTOTYPES || list == LIST_INDIRECT_CALLS) {
        uint32_t names = w->file->index->symbol_table->header.sh_link;
        pair[1] = writer_add_name(w, elf_string(&w->file->elf, names, pair[1]));
        return true;
    }
    pair[1] = writer_symbol_number(w, pair[1]);
    return pair[1] != 0;
}

void writer_copy_call_graph(cubin_writer *w, const elf_section *section)
{
    strbuf *out = &writer_section(w, section)->bytes;
    strbuf_free(out);
    int32_t list = LIST_PROTOTYPES;
    uint32_t pair[2];
    for (size_t at = 0; bytes_copy(section->bytes, at, pair, sizeof pair); at += sizeof pair) {
        bool is_mark = !pair[0];
        if (is_mark)
            list = (int32_t)pair[1];
        if (is_mark || renumber_pair(w, list, pair))
            bytes_add(out, pair, sizeof pair);
    }
}
