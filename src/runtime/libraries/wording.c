/* Says, in the caller's terms, what an operand needs and why. */
#include "runtime/libraries/call.h"

#include <inttypes.h>
#include <limits.h>

typedef VEC(const char *) phrases;

static void add_parameter(arena *mem, phrases *list, const library_call *call,
                          parameter_number number)
{
    const signature *s = &call->binding->signature;
    if (number == NO_PARAMETER || s->kinds[number] >= WORD_POINTER)
        return;
    const char *phrase = arena_printf(mem, "%.*s = %" PRId64, (int)s->names[number].length,
                                      s->names[number].at, call->values[number]);
    VEC_EACH (known, *list)
        if (text_is(*known, phrase))
            return;
    VEC_PUSH(mem, *list, phrase);
}

static const char *tuple_of(arena *mem, const char *name, const int64_t *values, size_t count)
{
    const char *text = arena_printf(mem, "%s [", name);
    for (size_t i = 0; i < count; i++)
        text = arena_printf(mem, "%s%s%" PRId64, text, i ? ", " : "", values[i]);
    return arena_printf(mem, "%s]", text);
}

static phrases causes_of(arena *mem, const library_call *call, const operand *o)
{
    phrases list = {0};
    for (size_t i = 0; o->rule && i < o->rule->argument_count; i++)
        add_parameter(mem, &list, call, o->rule->arguments[i].parameter);
    if (o->rule && o->rule->stride != NO_PARAMETER) {
        add_parameter(mem, &list, call, o->rule->stride);
        add_parameter(mem, &list, call, call->binding->signature.batch);
    }
    if (o->rank) {
        VEC_PUSH(mem, list, tuple_of(mem, "dimensions", o->sizes, o->rank));
        VEC_PUSH(mem, list, tuple_of(mem, "strides", o->strides, o->rank));
    }
    for (const term *t = o->terms; t < o->terms + MAX_TERMS && t->name; t++)
        VEC_PUSH(mem, list, arena_printf(mem, "%s = %" PRId64, t->name, t->value));
    return list;
}

const char *describe_operand(arena *mem, const library_call *call, const operand *o)
{
    phrases causes = causes_of(mem, call, o);
    const char *text = arena_printf(mem, "operand %s", o->name);
    for (size_t i = 0; i < causes.count; i++) {
        const char *joint = i + 1 == causes.count ? " and " : ", ";
        text = arena_printf(mem, "%s%s%s", text, i ? joint : ", with ", causes.at[i]);
    }
    return causes.count ? arena_printf(mem, "%s,", text) : text;
}

/* Elements that share bytes are counted as bytes. */
static unsigned unit_bytes(const described_range *r)
{
    return r->element_bits % CHAR_BIT ? 1 : r->element_bits / CHAR_BIT;
}

static const char *amount_of(arena *mem, const described_range *r)
{
    uint64_t count = r->range.size_bytes / unit_bytes(r);
    const char *plural = count == 1 ? "" : "s";
    if (r->range.size_bytes == UINT64_MAX)
        return "more bytes than there are addresses";
    if (unit_bytes(r) == 1)
        return arena_printf(mem, "%s byte%s", grouped(count).text, plural);
    return arena_printf(mem, "%s element%s of %u bytes", grouped(count).text, plural,
                        unit_bytes(r));
}

const char *describe_need(arena *mem, const described_range *r, const object *o)
{
    uint64_t address = r->range.address, below_bytes = -r->range.offset_bytes;
    const char *text = arena_printf(mem, "%s needs %s", r->description, amount_of(mem, r));
    if (below_bytes)
        text = arena_printf(mem, "%s, %s of them before its pointer", text,
                            grouped(below_bytes / unit_bytes(r)).text);
    if (!o || !object_holds(o, address, 0))
        return text;
    const char *noun = o->kind == OBJECT_TENSOR ? "tensor" : "buffer";
    if (below_bytes > address - o->base)
        return arena_printf(mem, "%s; the %s has %s before it", text, noun,
                            grouped((address - o->base) / unit_bytes(r)).text);
    return arena_printf(
        mem, "%s; the %s has %s%s", text, noun,
        grouped((o->base + o->size_bytes - address + below_bytes) / unit_bytes(r)).text,
        address - below_bytes == o->base ? "" : " from there on");
}
