/* Applies a call's rules to its arguments, and asks the library what they leave open. */
#include "runtime/libraries/call.h"

#include "base/map.h"

#include <limits.h>

static _Thread_local library_call *current;

library_call *call_current(void)
{
    return current;
}

int64_t call_value(const library_call *call, const char *parameter, int64_t if_absent)
{
    parameter_number number = signature_find(&call->binding->signature, str_of(parameter));
    return number == NO_PARAMETER ? if_absent : call->values[number];
}

/* ---- Questions to the library ---- */

/* The answer is an int or a size_t, whose low bytes come first. */
extent shape_asked(const shape_input *in)
{
    int64_t words[MAX_ASKED] = {0}, size = 0;
    memcpy(words, in->values, in->value_count * sizeof *words);
    words[in->value_count] = OUT(&size);
    in->operand->rule = NULL;
    if (!in->operand->address || !call_ask(in->call, in->call->binding->size_query, words))
        return (extent){0};
    in->operand->terms[0] = (term){"its _bufferSize", size};
    return extent_of_run(size);
}

static intmap noted_streams; /* under the lock */

uint64_t call_key(const library_call *call, int64_t handle)
{
    uint64_t parts[] = {(uintptr_t)call->binding->library, (uint64_t)handle};
    return hash_bytes(parts, sizeof parts);
}

void call_note_stream(library_call *call)
{
    CUstream stream = call_stream(call);
    LOCKED;
    intmap_put(&noted_streams, call_key(call, call->values[0]), stream);
}

void call_forget_stream(library_call *call)
{
    LOCKED;
    intmap_remove(&noted_streams, call_key(call, call->values[0]));
}

static CUstream find_stream(library_call *call)
{
    const binding *b = call->binding;
    CUstream stream = NULL;
    if (b->signature.stream != NO_PARAMETER)
        return host_pointer((uint64_t)call->values[b->signature.stream]);
    if (b->helpers[HELPER_GET_STREAM]) {
        ASK(call, HELPER_GET_STREAM, call->values[0], OUT(&stream));
        return stream;
    }
    LOCKED;
    return intmap_get(&noted_streams, call_key(call, call->values[0]));
}

CUstream call_stream(library_call *call)
{
    if (!call->stream)
        call->stream = explicit_stream(find_stream(call), false);
    return call->stream;
}

bool call_has_device_scalars(library_call *call)
{
    int is_on_device = false;
    if (call->mode == MODE_NOT_ASKED) {
        if (call->binding->helpers[HELPER_GET_POINTER_MODE])
            ASK(call, HELPER_GET_POINTER_MODE, call->values[0], OUT(&is_on_device));
        call->mode = is_on_device ? MODE_DEVICE : MODE_HOST;
    }
    return call->mode == MODE_DEVICE;
}

const host_stack *call_stack(library_call *call)
{
    if (!call->stack)
        call->stack = stack_capture();
    return call->stack;
}

/* ---- Elements ---- */

static unsigned letter_bits(char letter)
{
    static const uint8_t bits[] = {['H'] = 16, ['S'] = 32, ['D'] = 64, ['C'] = 64, ['Z'] = 128};
    return bits[(int)letter];
}

/* Of the real part. It is a cublasComputeType_t, or in other libraries a cudaDataType. */
static unsigned compute_type_bits(int64_t type)
{
    enum { COMPUTE_16F = 64, COMPUTE_16F_PEDANTIC, COMPUTE_64F = 70, COMPUTE_64F_PEDANTIC };
    enum { COMPUTE_64F_EMULATED = 79 };
    if (type == COMPUTE_16F || type == COMPUTE_16F_PEDANTIC)
        return 16;
    if (type == COMPUTE_64F || type == COMPUTE_64F_PEDANTIC || type == COMPUTE_64F_EMULATED)
        return 64;
    return 32;
}

/* Of alpha, beta, and an operand that has no type of its own. */
static unsigned common_bits(const library_call *call)
{
    const signature *s = &call->binding->signature;
    if (s->compute_type == NO_PARAMETER)
        return letter_bits(call->binding->door->letter);
    int64_t type = call->values[s->compute_type];
    if (data_type_bits(type))
        return data_type_bits(type);
    bool is_complex =
        s->output_type != NO_PARAMETER && data_type_is_complex(call->values[s->output_type]);
    return compute_type_bits(type) * (is_complex ? 2 : 1);
}

static unsigned element_bits(const library_call *call, const bound_rule *b)
{
    const door *d = call->binding->door;
    switch (b->rule->element) {
    case OF_DATA:
        return b->type == NO_PARAMETER ? common_bits(call) : data_type_bits(call->values[b->type]);
    case OF_REALS:
        return d->letter == 'D' || d->letter == 'Z' ? 64 : 32;
    case OF_BYTES:
        return CHAR_BIT;
    case OF_INT32:
        return 32;
    case OF_INT64:
        return 64;
    case OF_INDICES:
        return d->is_64_bit ? 64 : 32;
    }
    return 0;
}

/* ---- Rules ---- */

/* The factor has the size of the rule that describes it. cuDNN's has none, and is at least a float.
 */
static void set_factor(const library_call *call, const bound_rule *b, operand *o)
{
    const signature *s = &call->binding->signature;
    o->factor = host_pointer((uint64_t)call->values[b->factor]);
    o->factor_bytes = sizeof(float);
    for (const bound_rule *other = s->rules; other < s->rules + s->rule_count; other++)
        if (other->pointer == b->factor)
            o->factor_bytes = element_bits(call, other) / CHAR_BIT;
}

static void spread_over_batch(const library_call *call, const bound_rule *b, operand *o)
{
    const signature *s = &call->binding->signature;
    if (s->batch == NO_PARAMETER)
        return;
    if (s->kinds[b->pointer] == WORD_POINTER_ARRAY)
        o->pointer_count = (uint64_t)call->values[s->batch];
    else if (b->stride != NO_PARAMETER)
        o->elements = extent_repeat(o->elements, call->values[s->batch], call->values[b->stride]);
}

static void apply_rule(library_call *call, const bound_rule *b)
{
    const signature *s = &call->binding->signature;
    const operand_rule *rule = b->rule;
    if ((rule->traits & SCALAR) && !call_has_device_scalars(call))
        return;
    if (b->factor != NO_PARAMETER && !call->values[b->factor])
        return;
    operand o = {.name = rule->name,
                 .address = (uint64_t)call->values[b->pointer],
                 .access = rule->access,
                 .element_bits = element_bits(call, b),
                 .traits = rule->traits,
                 .rule = b};
    if (b->factor != NO_PARAMETER && s->kinds[b->factor] == WORD_POINTER)
        set_factor(call, b, &o);
    int64_t values[MAX_SHAPE_ARGUMENTS];
    for (size_t i = 0; i < b->argument_count; i++) {
        shape_argument a = b->arguments[i];
        values[i] = a.parameter == NO_PARAMETER ? a.number : call->values[a.parameter];
    }
    o.elements = rule->shape(&(shape_input){call, &o, values, b->argument_count});
    spread_over_batch(call, b, &o);
    call_hold(call, &o);
}

static bool is_idle(const library_call *call)
{
    const signature *s = &call->binding->signature;
    for (size_t i = 0; i < s->size_count; i++)
        if (call->values[s->sizes[i]] <= 0)
            return true;
    return false;
}

void call_begin(library_call *call)
{
    const signature *s = &call->binding->signature;
    const call_row *row = call->binding->door->row;
    current = call;
    if (row->before)
        row->before(call);
    if ((!s->rule_count && !row->describe) || is_idle(call))
        return;
    call->is_captured = any_stream_is_capturing() && stream_is_capturing(call_stream(call));
    for (size_t i = 0; i < s->rule_count; i++)
        apply_rule(call, &s->rules[i]);
    if (row->describe)
        row->describe(call);
}

void call_end(library_call *call, bool has_succeeded)
{
    const call_row *row = call->binding->door->row;
    if (has_succeeded && row->after)
        row->after(call);
    if (has_succeeded)
        call_report_faults(call);
    if (call->mem)
        arena_destroy(call->mem);
    current = NULL;
}
