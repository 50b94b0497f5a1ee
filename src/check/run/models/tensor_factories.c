/* The tensors that an operator makes: new ones, copies and views.
 * Roles: r the result, t a tensor, p and n the sizes and their number, o a c10::TensorOptions. */
#include "check/run/models/tensors.h"

typedef enum { UNINITIALISED, ZEROS, OTHER_VALUES, SAME_VALUES } filling;

/* In bytes, and its flags. */
enum { OPTION_DEVICE = 0, OPTION_TYPE = 2, OPTION_FLAGS = 6, HAS_DEVICE = 4, HAS_TYPE = 8 };

static term *argument(const call *c, char role)
{
    const char *at = strchr(c->roles, role);
    return at ? c->arg[at - c->roles] : NULL;
}

static void take_sizes(machine *m, const call *c, tensor_record *r)
{
    term *rank = r->field[FIELD_RANK] = call_role(c, 'n');
    for (size_t i = 0; i < TENSOR_RANK_MAX; i++) {
        term *exists = term_lt(term_const(i), rank), *size = term_const(1);
        if (!term_is(exists, 0))
            size =
                memory_load(m, term_plus(argument(c, 'p'), i * sizeof(int64_t)), sizeof(int64_t));
        r->field[FIELD_SIZES + i] = term_ite(exists, term_wrap(size, 64, true), term_const(1));
    }
    if (!term_is(term_ge(term_const(TENSOR_RANK_MAX), rank), 1))
        r->field[FIELD_SIZES] =
            term_opaque((range){0, INT64_MAX}, "a tensor of unknown rank", rank);
}

static void take_option(term *options, unsigned offset, unsigned size, wide flag, term **field)
{
    term *flags = term_wrap(term_extract(options, OPTION_FLAGS, 1), 8, false);
    term *is_set = term_nonzero(term_floor_mod(term_floor_div(flags, flag), 2));
    *field =
        term_ite(is_set, term_wrap(term_extract(options, offset, size), 8 * size, true), *field);
}

static const content *content_for(machine *m, const call *c, const tensor_record *like)
{
    term *data = like->field[FIELD_DATA];
    if (c->variant == UNINITIALISED)
        return content_uninitialised();
    if (c->variant == ZEROS)
        return content_filled(term_const(0));
    if (c->variant == SAME_VALUES && data->op == T_ADDRESS)
        return memory_get(m->now.memory, data->object).content;
    return content_opaque(call_result_name(m, c));
}

static void allocate_like(machine *m, const call *c, tensor_record *r)
{
    for (size_t i = 0; i < TENSOR_RANK_MAX; i++)
        if (!(r->field[FIELD_SIZES + i]->flags & HAS_OPAQUE))
            torch_check(m, term_ge(r->field[FIELD_SIZES + i], term_const(0)));
    tensor *original = c->variant == SAME_VALUES ? tensor_argument_at(m, argument(c, 't')) : NULL;
    object *data = record_allocate(m, r, content_for(m, c, r));
    term *holder = argument(c, strchr(c->roles, 'r') ? 'r' : 't');
    data->tensor = original;
    data->name = original ? original->name : holder->op == T_ADDRESS ? holder->object->name : NULL;
}

/* A tensor that is made like another keeps its order of dimensions, but has no gaps. */
static void keep_order(tensor_record *r, term *is_contiguous)
{
    for (size_t i = 0; i < TENSOR_RANK_MAX; i++) {
        term **stride = &r->field[FIELD_STRIDES + i];
        *stride =
            term_ite(term_nonzero(is_contiguous), *stride,
                     term_opaque((range){0, INT64_MAX}, "the strides of a copy or a view", NULL));
    }
    r->field[FIELD_IS_CONTIGUOUS] =
        term_ite(term_nonzero(is_contiguous), term_const(1),
                 term_opaque((range){0, 1}, "the strides of a copy or a view", NULL));
}

static term *run_create(machine *m, const call *c)
{
    tensor_record r = {
        {[FIELD_ELEMENT_TYPE] = term_const(TYPE_FLOAT), [FIELD_DEVICE] = term_const(0)}};
    if (argument(c, 't'))
        r = tensor_read(m, argument(c, 't'));
    term *was_contiguous = r.field[FIELD_IS_CONTIGUOUS];
    if (argument(c, 'p'))
        take_sizes(m, c, &r);
    if (argument(c, 'o')) {
        take_option(argument(c, 'o'), OPTION_DEVICE, 1, HAS_DEVICE, &r.field[FIELD_DEVICE]);
        take_option(argument(c, 'o'), OPTION_TYPE, 2, HAS_TYPE, &r.field[FIELD_ELEMENT_TYPE]);
    }
    record_make_dense(&r);
    if (!argument(c, 'p'))
        keep_order(&r, was_contiguous);
    allocate_like(m, c, &r);
    tensor_construct(m, argument(c, 'r'), &r);
    return NULL;
}

/* It is always taken for a copy, which has the same bounds and needs no choice of buffers. */
static term *run_contiguous(machine *m, const call *c)
{
    tensor_record r = tensor_read(m, argument(c, 't'));
    if (!term_is(path_settle(m->now.path, term_nonzero(r.field[FIELD_IS_CONTIGUOUS])), 1)) {
        term *count = r.field[FIELD_ELEMENT_COUNT];
        record_make_dense(&r);
        r.field[FIELD_ELEMENT_COUNT] = count;
        allocate_like(m, c, &r);
    }
    tensor_construct(m, argument(c, 'r'), &r);
    return NULL;
}

/* One size may be -1, for what the others leave. */
static void take_view_sizes(machine *m, const call *c, tensor_record *r)
{
    term *count = r->field[FIELD_ELEMENT_COUNT], *known = term_const(1), **open = NULL;
    take_sizes(m, c, r);
    for (term **size = &r->field[FIELD_SIZES]; size < &r->field[FIELD_STRIDES]; size++) {
        if (term_is(*size, -1))
            open = size;
        else
            known = term_mul(known, *size);
    }
    if (open)
        *open = term_div(count, known);
    record_make_dense(r);
    if (!(count->flags & HAS_OPAQUE) && m->ranks)
        torch_check(m, term_eq(r->field[FIELD_ELEMENT_COUNT], count));
    r->field[FIELD_ELEMENT_COUNT] = count;
}

/* What reshape makes of a tensor that is not contiguous may be a view or a copy. */
static term *run_view(machine *m, const call *c)
{
    tensor_record r = tensor_read(m, argument(c, 't'));
    tensor *original = tensor_argument_at(m, argument(c, 't'));
    term *was_contiguous = r.field[FIELD_IS_CONTIGUOUS];
    if (original)
        original->asks_element_count = true;
    take_view_sizes(m, c, &r);
    keep_order(&r, was_contiguous);
    if (c->variant)
        r.field[FIELD_DATA] = term_ite(term_nonzero(was_contiguous), r.field[FIELD_DATA],
                                       term_opaque(RANGE_ALL, call_result_name(m, c), NULL));
    tensor_construct(m, argument(c, 'r'), &r);
    return NULL;
}

/* The storage may stay larger than it need be. */
static term *run_resize(machine *m, const call *c)
{
    tensor_record r = tensor_read(m, c->arg[0]);
    take_sizes(m, c, &r);
    record_make_dense(&r);
    allocate_like(m, c, &r);
    tensor_write(m, tensor_field_address(m, c->arg[0], 0), &r);
    return c->arg[0];
}

static term *run_zero(machine *m, const call *c)
{
    term *size = term_mul(tensor_get(m, c->arg[0], FIELD_ELEMENT_COUNT),
                          element_bytes(tensor_get(m, c->arg[0], FIELD_ELEMENT_TYPE)));
    memory_fill(m, tensor_get(m, c->arg[0], FIELD_DATA), size, content_filled(term_const(0)));
    return c->arg[0];
}

/* Each name goes on with the parameters of the overload that is meant. */
#define SIZES "(IntArrayRef, c10::TensorOptions*"
#define SIZES_AND_VALUE "(IntArrayRef, c10::Scalar const&, c10::TensorOptions*"
#define LIKE "(Tensor const&, c10::TensorOptions*"

const model tensor_factory_models[] = {
    {"empty" SIZES, run_create, .variant = UNINITIALISED, "rpno"},
    {"zeros" SIZES, run_create, .variant = ZEROS, "rpno"},
    {"ones" SIZES, run_create, .variant = OTHER_VALUES, "rpno"},
    {"rand" SIZES, run_create, .variant = OTHER_VALUES, "rpno"},
    {"randn" SIZES, run_create, .variant = OTHER_VALUES, "rpno"},
    {"full" SIZES_AND_VALUE, run_create, .variant = OTHER_VALUES, "rpn-o"},
    {"empty_like" LIKE, run_create, .variant = UNINITIALISED, "rto"},
    {"zeros_like" LIKE, run_create, .variant = ZEROS, "rto"},
    {"ones_like" LIKE, run_create, .variant = OTHER_VALUES, "rto"},
    {"Tensor::new_empty" SIZES, run_create, .variant = UNINITIALISED, "rtpno"},
    {"Tensor::new_zeros" SIZES, run_create, .variant = ZEROS, "rtpno"},
    {"Tensor::new_ones" SIZES, run_create, .variant = OTHER_VALUES, "rtpno"},
    {"Tensor::new_full" SIZES_AND_VALUE, run_create, .variant = OTHER_VALUES, "rtpn-o"},
    {"Tensor::to(c10::TensorOptions*", run_create, .variant = OTHER_VALUES, "rto"},
    {"Tensor::clone", run_create, .variant = SAME_VALUES, "rt"},
    {"Tensor::contiguous", run_contiguous, .variant = SAME_VALUES, "rt"},
    {"Tensor::view(IntArrayRef*", run_view, .roles = "rtpn"},
    {"Tensor::reshape(IntArrayRef*", run_view, .variant = true, "rtpn"},
    {"Tensor::resize_(IntArrayRef*", run_resize, .variant = OTHER_VALUES, "tpn"},
    {"Tensor::zero_", run_zero, 1},
    {NULL},
};
