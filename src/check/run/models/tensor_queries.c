/* What an operator can learn of a tensor. */
#include "check/run/models/tensors.h"

#include "report/diagnose/demangle.h"

enum { DEVICE_CPU, DEVICE_CUDA };

static term *run_field(machine *m, const call *c)
{
    tensor *argument = tensor_argument_at(m, c->arg[0]);
    if (argument && c->variant == FIELD_ELEMENT_COUNT)
        argument->asks_element_count = true;
    return tensor_get(m, c->arg[0], (tensor_field)c->variant);
}

static void note_dimension(tensor *t, wide index, bool is_size)
{
    if (!t || wide_abs(index) >= TENSOR_RANK_MAX)
        return;
    t->leading = (unsigned)MAX(t->leading, index + 1);
    t->trailing = (unsigned)MAX(t->trailing, -index);
    if (is_size)
        t->sizes_asked |= 1u << (index < 0 ? TENSOR_RANK_MAX - index : index);
}

static term *element_at(machine *m, term *array, term *index)
{
    return memory_load(m, term_add(array, term_scale(index, sizeof(int64_t))), sizeof(int64_t));
}

/* The variant is the first of the sizes, or of the strides. */
static term *run_dimension(machine *m, const call *c)
{
    term *rank = tensor_get(m, c->arg[0], FIELD_RANK), *index = call_signed(c, 1);
    /* `size(dim() - 1)` counts from the end too. */
    term *counted = term_is_const(index) ? index : term_sub(index, rank);
    if (term_is_const(counted))
        note_dimension(tensor_argument_at(m, c->arg[0]), counted->value, c->variant == FIELD_SIZES);
    if (!(rank->flags & HAS_OPAQUE))
        torch_check(m, term_between(term_scale(rank, -1), index, rank));
    index = term_ite(term_lt(index, term_const(0)), term_add(index, rank), index);
    return element_at(m, tensor_field_address(m, c->arg[0], (tensor_field)c->variant), index);
}

/* An IntArrayRef is a pointer and a length. */
static term *run_dimensions(machine *m, const call *c)
{
    return term_concat(tensor_field_address(m, c->arg[0], (tensor_field)c->variant), sizeof(void *),
                       tensor_get(m, c->arg[0], FIELD_RANK));
}

/* Indexing one shows how long it is meant to be. */
static term *run_array_element(machine *m, const call *c)
{
    term *index = call_unsigned(c, 1), *length = load_size(m, c->arg[0], sizeof(void *));
    VEC_EACH (t, m->trace->tensors)
        if ((*t)->rank == length && !m->ranks && term_is_const(index))
            note_dimension(*t, index->value, true);
    if (!(length->flags & HAS_OPAQUE))
        torch_check(m, term_lt(index, length));
    return term_add(memory_load(m, c->arg[0], sizeof(void *)), term_scale(index, sizeof(int64_t)));
}

static term *run_arrays_equal(machine *m, const call *c)
{
    term *left = memory_load(m, c->arg[0], sizeof(void *));
    term *length = load_size(m, c->arg[0], sizeof(void *));
    if (length->range.hi > TENSOR_RANK_MAX)
        return NULL;
    term *same = term_eq(length, call_unsigned(c, 2));
    for (wide i = 0; i < length->range.hi && !term_is(same, 0); i++) {
        term *at = term_const(i), *element = element_at(m, left, at);
        term *agrees = term_eq(element, element_at(m, c->arg[1], at));
        same = term_and(same, term_implies(term_lt(at, length), agrees));
    }
    return term_flag(same);
}

/* Other formats, such as channels-last, are not modelled. */
static term *run_is_contiguous(machine *m, const call *c)
{
    bool is_plain = c->count < 2 || term_is(c->arg[1], 0);
    return is_plain ? tensor_get(m, c->arg[0], FIELD_IS_CONTIGUOUS) : NULL;
}

static term *run_element_bytes(machine *m, const call *c)
{
    term *bytes = element_bytes(tensor_get(m, c->arg[0], FIELD_ELEMENT_TYPE));
    return c->variant ? term_mul(bytes, tensor_get(m, c->arg[0], FIELD_ELEMENT_COUNT)) : bytes;
}

static term *run_type_bytes(machine *m, const call *c)
{
    bool is_member = c->arg[0]->flags & HAS_POINTER;
    return element_bytes(is_member ? memory_load(m, c->arg[0], sizeof(uint16_t)) : c->arg[0]);
}

static term *run_is_on(machine *m, const call *c)
{
    return term_flag(term_eq(tensor_get(m, c->arg[0], FIELD_DEVICE), term_const(c->variant)));
}

/* A c10::Device is its type and its index, a byte each. */
static term *run_device(machine *m, const call *c)
{
    return term_concat(tensor_get(m, c->arg[0], FIELD_DEVICE), 1, term_const(0));
}

static term *run_is_defined(machine *m, const call *c)
{
    term *record = memory_load(m, c->arg[0], sizeof(void *));
    targets all = pointer_targets(record, m->now.path);
    term *defined = term_bool(false);
    VEC_EACH (t, all)
        if (t->object && t->object->is_tensor_record)
            defined = term_or(defined, t->guard);
    VEC_FREE(all);
    return record->flags & HAS_OPAQUE ? NULL : term_flag(defined);
}

/* The c10::ScalarType that `data_ptr<T>` demands; -1 if it has no T, or one that is not listed. */
static int type_demanded(const char *function)
{
    static const char *const names[] = {
        [0] = "unsigned char",
        [1] = "signed char",
        [2] = "short",
        [3] = "int",
        [4] = "long",
        [5] = "c10::Half",
        [6] = "float",
        [7] = "double",
        [9] = "c10::complex<float> ",
        [10] = "c10::complex<double> ",
        [11] = "bool",
        [15] = "c10::BFloat16",
        [23] = "c10::Float8_e5m2",
        [24] = "c10::Float8_e4m3fn",
        [25] = "c10::Float8_e5m2fnuz",
        [26] = "c10::Float8_e4m3fnuz",
        [27] = "unsigned short",
        [28] = "unsigned int",
        [29] = "unsigned long",
    };
    const char *type = strstr(function, "data_ptr<");
    for (size_t i = 0; type && i < COUNT_OF(names); i++) {
        const char *given = type + strlen("data_ptr<");
        if (!names[i] || !text_starts_with(given, names[i]))
            continue;
        given += strlen(names[i]);
        if (strchr(",>", *given) || text_starts_with(given, " const"))
            return (int)i;
    }
    return -1;
}

static term *run_data(machine *m, const call *c)
{
    int demanded = type_demanded(demangle(m->mem, c->name));
    term *type = tensor_get(m, c->arg[0], FIELD_ELEMENT_TYPE);
    if (demanded >= 0 && !(type->flags & HAS_OPAQUE))
        torch_check(m, term_eq(type, term_const(demanded)));
    return tensor_get(m, c->arg[0], FIELD_DATA);
}

static term *run_item(machine *m, const call *c)
{
    unsigned bits = type_bits(LLVMTypeOf(c->instruction));
    return bits >= 8 ? memory_load(m, tensor_get(m, c->arg[0], FIELD_DATA), bits / 8) : NULL;
}

const model tensor_query_models[] = {
    {"Tensor::dim", run_field, 1, FIELD_RANK},
    {"Tensor::numel", run_field, 1, FIELD_ELEMENT_COUNT},
    {"Tensor::scalar_type", run_field, 1, FIELD_ELEMENT_TYPE},
    {"Tensor::dtype", run_field, 1, FIELD_ELEMENT_TYPE},
    {"Tensor::size", run_dimension, 2, FIELD_SIZES},
    {"Tensor::stride", run_dimension, 2, FIELD_STRIDES},
    {"Tensor::sizes", run_dimensions, 1, FIELD_SIZES},
    {"Tensor::strides", run_dimensions, 1, FIELD_STRIDES},
    {"Tensor::is_contiguous", run_is_contiguous, 1},
    {"Tensor::is_contiguous_or_false", run_is_contiguous, 1},
    {"Tensor::element_size", run_element_bytes, 1},
    {"Tensor::itemsize", run_element_bytes, 1},
    {"Tensor::nbytes", run_element_bytes, 1, true},
    {"Tensor::is_cuda", run_is_on, 1, DEVICE_CUDA},
    {"Tensor::is_cpu", run_is_on, 1, DEVICE_CPU},
    {"Tensor::device", run_device, 1},
    {"Tensor::defined", run_is_defined, 1},
    {"Tensor::data_ptr", run_data, 1},
    {"Tensor::const_data_ptr", run_data, 1},
    {"Tensor::mutable_data_ptr", run_data, 1},
    {"Tensor::item", run_item, 1},
    {"Tensor::has_storage", call_yield_variant, 0, true},
    {"Tensor::layout", call_succeed}, /* strided */
    {"Tensor::is_sparse", call_succeed},
    {"Tensor::get_device", call_succeed},
    {"Tensor::get_device_index", call_succeed},
    {"IntArrayRef::operator[]", run_array_element, 2},
    {"IntArrayRef::equals", run_arrays_equal, 3},
    {"c10::elementSize", run_type_bytes, 1},
    {"caffe2::TypeMeta::itemsize", run_type_bytes, 1},
    {NULL},
};
