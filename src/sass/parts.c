/* Reads the parts that the rows of the tables are made of. */
#include "sass/encoding.h"

#include <assert.h>

static int64_t take_signed(sass_reader *r, sass_field f)
{
    return sass_sign_extended(sass_take(r, f), f);
}

static uint64_t take_if_any(sass_reader *r, sass_field f)
{
    return f.bits ? sass_take(r, f) : 0;
}

uint64_t sass_take_value(sass_reader *r, const sass_part *part)
{
    uint64_t value = take_if_any(r, part->field);
    return part->high.bits ? value | sass_take(r, part->high) << part->field.bits : value;
}

sass_operand *sass_add_operand(sass_reader *r, sass_operand_kind kind)
{
    assert(r->out->operand_count < SASS_MAX_OPERANDS);
    sass_operand *operand = &r->out->operands[r->out->operand_count++];
    *operand = (sass_operand){.kind = kind, .scale = 1};
    return operand;
}

sass_operand *sass_last_operand(sass_reader *r)
{
    return &r->out->operands[r->out->operand_count - 1];
}

static void drop_operand(sass_reader *r)
{
    *sass_last_operand(r) = (sass_operand){0};
    r->out->operand_count--;
}

/* Conditions and modifiers. */

bool sass_read_condition(sass_reader *r, const sass_part *part)
{
    return sass_take_value(r, part) == part->value;
}

bool sass_read_ignored(sass_reader *r, const sass_part *part)
{
    sass_take(r, part->field);
    return true;
}

void sass_add_modifier(sass_reader *r, const char *word)
{
    if (!word || !*word)
        return;
    assert(r->out->modifier_count < SASS_MAX_MODIFIERS);
    r->out->modifiers[r->out->modifier_count++] = word;
}

bool sass_read_flag(sass_reader *r, const sass_part *part)
{
    if (!part->field.bits || sass_take(r, part->field))
        sass_add_modifier(r, part->name);
    return true;
}

static const sass_choice *take_choice(sass_reader *r, const sass_part *part)
{
    uint64_t value = sass_take_value(r, part);
    if (value >= part->choice_count)
        return NULL;
    const sass_choice *choice = &part->choices[value];
    return choice->word && sass_holds_for(r, choice->only) ? choice : NULL;
}

bool sass_read_modifier(sass_reader *r, const sass_part *part)
{
    const sass_choice *choice = take_choice(r, part);
    if (!choice)
        return false;
    sass_add_modifier(r, choice->word);
    sass_add_modifier(r, choice->second);
    sass_add_modifier(r, choice->third);
    if (part->count)
        *sass_size_of(r, part->count) += choice->bytes;
    if (part->count == BY_SOURCE)
        r->source_format = choice->format;
    return true;
}

bool sass_read_size(sass_reader *r, const sass_part *part)
{
    *sass_size_of(r, part->count) += part->value;
    return true;
}

static bool add_suffix(sass_reader *r, const sass_choice *choice)
{
    if (choice && *choice->word) {
        sass_last_operand(r)->suffix = choice->word;
        sass_last_operand(r)->is_part = true;
    }
    return choice != NULL;
}

bool sass_read_suffix(sass_reader *r, const sass_part *part)
{
    return add_suffix(r, take_choice(r, part));
}

/* Which byte or half of its register a narrow source is. */
bool sass_read_element(sass_reader *r, const sass_part *part)
{
    static const sass_choice bytes[] = {{""}, {"B1"}, {"B2"}, {"B3"}}, halves[] = {{""}, {"H1"}};
    if (sass_last_operand(r)->kind == OPERAND_IMMEDIATE)
        return true;
    if (*sass_size_of(r, BY_SOURCE) == 1)
        return add_suffix(r, &bytes[sass_take(r, part->field)]);
    if (*sass_size_of(r, BY_SOURCE) == 2)
        return add_suffix(r, &halves[sass_take_bit(r, part->field.at)]);
    return true;
}

/* Registers. */

static sass_file file_in_row(const sass_reader *r, sass_file file)
{
    if (r->row->is_uniform && file == FILE_R)
        return FILE_UR;
    return r->row->is_uniform && file == FILE_P ? FILE_UP : file;
}

static unsigned register_bits(const sass_reader *r, sass_file file)
{
    static const uint8_t bits[] = {
        [FILE_R] = 8, [FILE_UR] = 6, [FILE_P] = 3, [FILE_UP] = 3, [FILE_B] = 4,
    };
    return file == FILE_UR && r->family >= SM100 ? 8 : bits[file];
}

static unsigned register_count(sass_reader *r, unsigned count)
{
    if (count >= BY_DATA)
        count = *sass_size_of(r, count) / sizeof(uint32_t);
    return count ? count : 1;
}

static bool take_from_file(sass_reader *r, sass_file file, unsigned at, unsigned count,
                           sass_register *out)
{
    sass_field field = {at, register_bits(r, file)};
    unsigned number = sass_take(r, field);
    unsigned end = file == FILE_B ? 1u << field.bits : (1u << field.bits) - 1;
    *out = (sass_register){
        .file = file,
        .number = number == end ? SASS_NO_REGISTER : number,
        .count = count,
        .field = field,
    };
    return number == end || number + count <= end;
}

bool sass_take_register(sass_reader *r, sass_file file, unsigned at, unsigned count,
                        sass_register *out)
{
    return take_from_file(r, file_in_row(r, file), at, count, out);
}

static unsigned reversed_predicate(unsigned number)
{
    enum { PT = 7 };
    if (number == SASS_NO_REGISTER)
        return 0;
    return number ? PT - number : SASS_NO_REGISTER;
}

/* Such a register cannot be renamed alone, so it has no field. */
static bool step_to_next(sass_register *reg)
{
    if (!sass_is_real(*reg))
        return false;
    *reg = (sass_register){.file = reg->file, .number = reg->number + 1, .count = 1};
    return true;
}

static bool take_registers(sass_reader *r, const sass_part *part, sass_register *out)
{
    sass_file file = part->traits & IS_PER_THREAD ? part->file : file_in_row(r, part->file);
    if (part->traits & FOLLOWS)
        return take_from_file(r, file, part->field.at, 2, out) && step_to_next(out);
    return take_from_file(r, file, part->field.at, register_count(r, part->count), out);
}

bool sass_read_register(sass_reader *r, const sass_part *part)
{
    sass_operand *o = sass_add_operand(r, OPERAND_REGISTER);
    if (!take_registers(r, part, &o->reg))
        return false;
    if (part->traits & IS_REVERSED)
        o->reg.number = reversed_predicate(o->reg.number);
    o->is_def = part->traits & (IS_DEF | IS_UPDATED);
    o->is_updated = part->traits & IS_UPDATED;
    o->is_negated = sass_take_bit(r, part->minus_bit);
    o->is_absolute = sass_take_bit(r, part->bars_bit);
    if (part->traits & IS_OPTIONAL && !sass_is_real(o->reg) && !o->is_negated)
        drop_operand(r);
    return true;
}

/* PR, whose mask is the immediate at bit 32. */
bool sass_read_predicates(sass_reader *r, const sass_part *part)
{
    enum { PREDICATES = 7 };
    sass_operand *o = sass_add_operand(r, OPERAND_PREDICATES);
    o->is_def = part->traits & IS_DEF;
    o->reg = (sass_register){.file = file_in_row(r, FILE_P), .number = SASS_NO_REGISTER};
    o->value = (int64_t)sass_take(r, (sass_field){32, PREDICATES});
    return true;
}

/* A name from the choices, or a name with registers in brackets. */
bool sass_read_other(sass_reader *r, const sass_part *part)
{
    sass_operand *o = sass_add_operand(r, OPERAND_OTHER);
    if (part->file) {
        o->name = part->name;
        return take_registers(r, part, &o->reg);
    }
    const sass_choice *choice = take_choice(r, part);
    if (!choice)
        return false;
    o->name = choice->word;
    o->value = choice - part->choices;
    if (!*o->name)
        drop_operand(r);
    return true;
}

bool sass_read_special(sass_reader *r, const sass_part *part)
{
    if (!sass_read_other(r, part))
        return false;
    sass_last_operand(r)->kind = OPERAND_SPECIAL;
    return true;
}

/* Immediates and constants. */

static void add_immediate(sass_reader *r, sass_field field, sass_format format)
{
    sass_operand *o = sass_add_operand(r, OPERAND_IMMEDIATE);
    o->format = format;
    o->field = field;
    o->value = format == FORMAT_SIGNED ? take_signed(r, field) : (int64_t)sass_take(r, field);
}

bool sass_read_immediate(sass_reader *r, const sass_part *part)
{
    add_immediate(r, part->field, part->format);
    sass_operand *o = sass_last_operand(r);
    if (part->high.bits)
        *o = (sass_operand){.kind = o->kind, .value = (int64_t)sass_take_value(r, part)};
    if (part->traits & IS_OPTIONAL && o->value == part->value)
        drop_operand(r);
    return true;
}

static sass_operand *add_constant(sass_reader *r, sass_field offset, unsigned size_bytes)
{
    sass_operand *o = sass_add_operand(r, OPERAND_CONSTANT);
    o->bank = sass_take(r, SASS_BANK);
    o->size_bytes = size_bytes;
    o->field = offset;
    o->value = (int64_t)sass_take(r, offset);
    return o;
}

/* What a load from a constant bank reads. */
bool sass_read_constant(sass_reader *r, const sass_part *part)
{
    r->out->access_bytes = *sass_size_of(r, BY_DATA);
    sass_operand *o = add_constant(r, part->field, r->out->access_bytes);
    if (part->file && !sass_take_register(r, part->file, 24, 1, &o->reg))
        return false;
    if (sass_is_real(o->reg))
        o->value = take_signed(r, part->field);
    return true;
}

/* The sources of arithmetic. */

typedef struct {
    uint8_t at, minus_bit, bars_bit;
    sass_field halves;
} source_slot;

static const source_slot first_slot = {24, .minus_bit = 72, .bars_bit = 73, .halves = {74, 2}};
static const source_slot wide_slot = {32, .minus_bit = 63, .bars_bit = 62, .halves = {60, 2}};
static const source_slot last_slot = {64, .minus_bit = 75, .bars_bit = 74};
static const source_slot last_half_slot = {64, .minus_bit = 84, .bars_bit = 83, .halves = {81, 2}};

static bool is_half(sass_format format)
{
    return format == FORMAT_F16 || format == FORMAT_BF16;
}

static const source_slot *slot_of(const sass_reader *r, const sass_part *part)
{
    if (part->place == PLACE_A)
        return &first_slot;
    sass_place wide_place = r->form & (F2 | F3 | U2 | U7) ? PLACE_C : PLACE_B;
    if (part->place == wide_place || part->place == PLACE_LAST)
        return &wide_slot;
    return is_half(part->format) ? &last_half_slot : &last_slot;
}

static bool read_immediate_source(sass_reader *r, const sass_part *part)
{
    sass_format format = part->format;
    if (part->count == BY_SOURCE) {
        add_immediate(r, (sass_field){32, is_half(r->source_format) ? 16 : 32}, r->source_format);
        return true;
    }
    if (!is_half(format)) {
        add_immediate(r, (sass_field){32, 32}, format);
        return true;
    }
    if (sass_has(r->out, "BF16_V2"))
        format = FORMAT_BF16;
    add_immediate(r, (sass_field){48, 16}, format);
    add_immediate(r, (sass_field){32, 16}, format);
    return true;
}

static bool read_constant_source(sass_reader *r, unsigned count)
{
    const sass_operand *o = add_constant(r, (sass_field){38, 16}, count * sizeof(uint32_t));
    return r->family < SM100 && o->value % (int)sizeof(uint32_t) == 0;
}

static bool read_source_marks(sass_reader *r, const sass_part *part, const source_slot *slot)
{
    static const sass_choice halves[] = {{""}, {"F32", .only = SM75}, {"H0_H0"}, {"H1_H1"}};
    sass_operand *o = sass_last_operand(r);
    o->is_negated = part->traits & HAS_MINUS && sass_take_bit(r, slot->minus_bit);
    o->is_absolute = part->traits & HAS_BARS && sass_take_bit(r, slot->bars_bit);
    if (!(part->traits & HAS_HALVES))
        return true;
    uint64_t choice = sass_take(r, slot->halves);
    return sass_holds_for(r, halves[choice].only) && add_suffix(r, &halves[choice]);
}

bool sass_read_source(sass_reader *r, const sass_part *part)
{
    const source_slot *slot = slot_of(r, part);
    unsigned form = slot == &wide_slot ? r->form : F1;
    unsigned count = register_count(r, part->count);
    if (form & (F2 | F4 | U2 | U4))
        return read_immediate_source(r, part);
    if (form & (F3 | F5))
        return read_constant_source(r, count) && read_source_marks(r, part, slot);
    sass_operand *o = sass_add_operand(r, OPERAND_REGISTER);
    return sass_take_register(r, form & (U6 | U7) ? FILE_UR : FILE_R, slot->at, count, &o->reg) &&
           read_source_marks(r, part, slot);
}

/* Addresses. */

/* The part's count is that of a whole address: 2 in global memory. The uniform register may be
 * a descriptor, or else the base, and then the other may be a narrower offset. */
static bool read_uniform_term(sass_reader *r, const sass_part *part, sass_operand *o,
                              unsigned *count)
{
    bool is_wide = sass_take_bit(r, part->wide_bit);
    bool is_descriptor = sass_take_bit(r, part->descriptor_bit);
    unsigned uniform_count = is_descriptor ? 2 : *count;
    if (part->wide_bit && !is_wide) {
        if (is_descriptor)
            return false;
        *count = 1;
    }
    if (part->traits & FOLLOWS)
        return is_descriptor &&
               sass_take_register(r, FILE_UR, part->uniform_at, 2, &o->descriptor) &&
               step_to_next(&o->descriptor);
    return sass_take_register(r, FILE_UR, part->uniform_at, uniform_count,
                              is_descriptor ? &o->descriptor : &o->uniform);
}

/* If the part has a value, that is the unit of the offset. */
bool sass_read_address(sass_reader *r, const sass_part *part)
{
    static const uint8_t scales[] = {1, 4, 8, 16};
    sass_operand *o = sass_add_operand(r, OPERAND_MEMORY);
    unsigned count = register_count(r, part->count);
    r->out->access_bytes = *sass_size_of(r, BY_DATA);
    o->field = part->field;
    o->value = part->field.bits ? take_signed(r, part->field) : 0;
    if (part->value) {
        o->value *= part->value;
        o->field = (sass_field){0};
    }
    if (part->traits & HAS_SCALE)
        o->scale = scales[sass_take(r, (sass_field){78, 2})];
    if (part->uniform_at && r->form >= U1 && !read_uniform_term(r, part, o, &count))
        return false;
    if (part->register_at && !sass_take_register(r, FILE_R, part->register_at, count, &o->reg))
        return false;
    /* On its own, the offset is an address, which has no sign. */
    if (!sass_is_real(o->reg) && !o->uniform.file && !o->descriptor.file &&
        r->row->op != SASS_LDGSTS)
        o->value = (int64_t)take_if_any(r, part->field);
    return true;
}

/* Targets. */

sass_distance sass_distance_of(unsigned family, sass_op op)
{
    if (op == SASS_LEPC || op == SASS_ULEPC)
        return (sass_distance){.high = {24, 58}, .unit_bytes = 1};
    if (op == SASS_BSSY)
        return (sass_distance){.high = {34, 30}, .unit_bytes = 4};
    return (sass_distance){.low = {16, family >= SM90 ? 8 : 0}, .high = {34, 48}, .unit_bytes = 4};
}

/* The distance counts from the next instruction. */
bool sass_read_target(sass_reader *r, const sass_part *part)
{
    (void)part;
    sass_distance at = sass_distance_of(r->family, r->row->op);
    int64_t units = take_signed(r, at.high) * (1 << at.low.bits) + (int64_t)take_if_any(r, at.low);
    sass_add_operand(r, OPERAND_TARGET)->value =
        (int64_t)r->offset_bytes + SASS_INSTR_BYTES + units * at.unit_bytes;
    return true;
}
