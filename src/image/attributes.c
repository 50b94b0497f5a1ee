/* Splits a .nv.info section into attributes, and says what each holds. */
#include "image/attributes.h"

static const attribute_layout layouts[UINT8_MAX + 1] = {
#define ATTRIBUTE(id, number, ...) [number] = {__VA_ARGS__},
#include "image/attributes.def"
#undef ATTRIBUTE
};

attribute_layout attribute_layout_of(const attribute *a)
{
    /* Symbols and offsets take four bytes each, so only a sized value has room for one. */
    return a->format == FORMAT_SIZED ? layouts[a->id] : (attribute_layout){HOLDS_NUMBERS};
}

static bool has_whole_records(const attribute *a)
{
    attribute_layout layout = attribute_layout_of(a);
    switch (layout.holds) {
    case HOLDS_SYMBOL_FIRST:
        return attribute_word_count(a) == 2;
    case HOLDS_OFFSETS:
        return a->id == ATTRIBUTE_ANNOTATIONS || a->value.length % layout.record_bytes == 0;
    default:
        return true;
    }
}

bool attribute_next(reader *r, attribute *out)
{
    if (!r->rest.length)
        return false;
    *out = (attribute){.value = {"", 0}};
    out->format = reader_fixed(r, 1);
    out->id = reader_fixed(r, 1);
    out->number = reader_fixed(r, 2);
    if (out->format == FORMAT_SIZED)
        out->value = reader_take(r, out->number);
    if (out->format < FORMAT_NONE || out->format > FORMAT_SIZED || !has_whole_records(out))
        r->overran = true;
    return !r->overran;
}
