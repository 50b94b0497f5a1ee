/* The records of tensors, and the tensors that an operator is passed. */
#include "check/run/models/tensors.h"

enum { FIELD_BYTES = 8 };

static const wide extent_max = (wide)1 << 40;

static term *record_of(machine *m, term *holder)
{
    return memory_load(m, holder, sizeof(void *));
}

term *tensor_field_address(machine *m, term *holder, tensor_field field)
{
    return term_plus(record_of(m, holder), (wide)field * FIELD_BYTES);
}

term *tensor_get(machine *m, term *holder, tensor_field field)
{
    return memory_load(m, tensor_field_address(m, holder, field), FIELD_BYTES);
}

tensor_record tensor_read(machine *m, term *holder)
{
    tensor_record r;
    for (tensor_field i = 0; i < FIELD_COUNT; i++)
        r.field[i] = tensor_get(m, holder, i);
    return r;
}

void tensor_write(machine *m, term *record_address, const tensor_record *r)
{
    for (wide i = 0; i < FIELD_COUNT; i++)
        memory_store(m, term_plus(record_address, i * FIELD_BYTES), FIELD_BYTES, r->field[i]);
}

void tensor_construct(machine *m, term *holder, const tensor_record *r)
{
    term *address = handle_create(m);
    address->object->is_tensor_record = true;
    tensor_write(m, address, r);
    memory_store(m, holder, sizeof(void *), address);
}

tensor *tensor_argument_at(machine *m, term *holder)
{
    targets all = pointer_targets(tensor_get(m, holder, FIELD_DATA), m->now.path);
    tensor *found = all.count && all.at[0].object ? all.at[0].object->tensor : NULL;
    VEC_FREE(all);
    return found;
}

bool holds_tensor(machine *m, term *holder)
{
    if (!(holder->flags & HAS_POINTER))
        return false;
    targets all = pointer_targets(record_of(m, holder), m->now.path);
    bool found = false;
    VEC_EACH (t, all)
        found |= t->object && t->object->is_tensor_record;
    VEC_FREE(all);
    return found;
}

term *element_bytes(term *element_type)
{
    /* By c10::ScalarType. All later types take one byte. */
    static const unsigned char bytes[] = {1, 1, 2, 4, 8, 2, 4, 8, 4, 8, 16, 1, 1, 1, 4,
                                          2, 1, 1, 1, 1, 1, 1, 2, 1, 1, 1,  1, 2, 4, 8};
    term *size = term_const(1);
    for (size_t i = COUNT_OF(bytes); i--;)
        if (bytes[i] > 1)
            size = term_ite(term_eq(element_type, term_const(i)), term_const(bytes[i]), size);
    return size;
}

void record_make_dense(tensor_record *r)
{
    term *count = term_const(1);
    for (size_t i = TENSOR_RANK_MAX; i--;) {
        r->field[FIELD_STRIDES + i] = count;
        count = term_mul(count, r->field[FIELD_SIZES + i]);
    }
    r->field[FIELD_ELEMENT_COUNT] = count;
    r->field[FIELD_IS_CONTIGUOUS] = term_const(1);
}

static object *allocate(machine *m, tensor_record *r, term *elements, const content *initial)
{
    term *size = term_mul(elements, element_bytes(r->field[FIELD_ELEMENT_TYPE]));
    object *data = object_create(m, OBJECT_DEVICE, size, initial);
    r->field[FIELD_DATA] = data->address;
    return data;
}

object *record_allocate(machine *m, tensor_record *r, const content *initial)
{
    return allocate(m, r, r->field[FIELD_ELEMENT_COUNT], initial);
}

static term *input_of(tensor *t, range values, const char *about)
{
    term *input = term_var(SYM_INPUT, values, about);
    input->symbol->tensor = t;
    return input;
}

static tensor *describe_argument(machine *m, const char *name)
{
    tensor *t = ARENA_NEW(m->mem, tensor);
    t->name = name;
    t->rank = m->ranks ? term_const(m->ranks[m->trace->tensors.count])
                       : term_var(SYM_CHOICE, (range){0, TENSOR_RANK_MAX}, NULL);
    for (int i = 0; i < t->rank->range.hi; i++) {
        t->sizes[i] =
            input_of(t, (range){1, extent_max}, arena_printf(m->mem, "%s.size(%d)", name, i));
        t->strides[i] =
            input_of(t, (range){0, extent_max}, arena_printf(m->mem, "%s.stride(%d)", name, i));
    }
    t->is_contiguous = input_of(t, (range){0, 1}, arena_printf(m->mem, "%s.is_contiguous()", name));
    t->element_type =
        input_of(t, (range){0, TYPE_LAST}, arena_printf(m->mem, "%s.scalar_type()", name));
    VEC_PUSH(m->mem, m->trace->tensors, t);
    return t;
}

/* Its storage is the least that its sizes and strides allow. */
tensor *tensor_pass(machine *m, term *holder, const char *name)
{
    tensor *t = describe_argument(m, name);
    tensor_record r = {{[FIELD_RANK] = t->rank,
                        [FIELD_ELEMENT_TYPE] = t->element_type,
                        [FIELD_DEVICE] = term_var(SYM_CHOICE, (range){0, 1}, NULL)}};
    for (size_t i = 0; i < TENSOR_RANK_MAX; i++)
        r.field[FIELD_SIZES + i] = t->sizes[i] ? t->sizes[i] : term_const(1);
    record_make_dense(&r);
    if (!m->ranks)
        r.field[FIELD_ELEMENT_COUNT] = input_of(t, (range){1, extent_max}, name);
    term *is_dense = term_nonzero(t->is_contiguous), *span = term_const(1);
    for (size_t i = 0; i < TENSOR_RANK_MAX && t->sizes[i]; i++) {
        term **stride = &r.field[FIELD_STRIDES + i];
        *stride = m->ranks ? term_ite(is_dense, *stride, t->strides[i]) : t->strides[i];
        span = term_add(span, term_mul(term_plus(t->sizes[i], -1), t->strides[i]));
    }
    r.field[FIELD_IS_CONTIGUOUS] = t->is_contiguous;
    object *data = allocate(m, &r, term_ite(is_dense, r.field[FIELD_ELEMENT_COUNT], span),
                            content_input("tensor data", name));
    data->name = name;
    data->tensor = t;
    tensor_construct(m, holder, &r);
    return t;
}

void torch_check(machine *m, term *condition)
{
    condition = path_settle(m->now.path, condition);
    m->endings += !term_is(condition, 1);
    if (term_is(condition, 0))
        m->alive = false;
    else
        m->now.path = path_extend(m->now.path, condition, true);
}
