/* Models of the copies and fills of the CUDA runtime and driver. Roles: d and s are the destination
 * and the source, D and S their pitches, + an offset into the one that is a symbol (the variant), n
 * a count, w and h a width and a height, v a value, r a record of such things. A and B are a
 * destination and a source that are CUDA arrays; the column and the row follow each. For q, g, k
 * and x, see work_submit. An end that has no role is an array of the driver's. */
#include "check/run/models/models.h"

#include <cuda.h>
#include <driver_types.h>
#include <stddef.h>

/* One end of a copy. */
typedef struct {
    term *pointer; /* NULL for a CUDA array that is not known */
    term *pitch, *rows_per_slice;
} end;

typedef struct {
    term *width_bytes, *height, *depth;
} extent;

enum { TO, TO_SIZE, FROM, FROM_SIZE, IS_DENSE, COPY_VALUES };

static term *in_an_array(void)
{
    return term_opaque(range_of_type(64, false), "a CUDA array", NULL);
}

static void write_device_memory(machine *m, const work *w, const content *with)
{
    m->stray_write = false;
    if (with)
        memory_fill(m, w->value[TO], w->value[TO_SIZE], with);
    else
        memory_copy(m, w->value[TO], w->value[FROM], w->value[TO_SIZE]);
    if (m->stray_write && !m->probing)
        forget_device_memory(m, "memory that a copy may write through an unknown pointer");
}

static const content *unless_dense(const work *w)
{
    return term_is(w->value[IS_DENSE], 1) ? NULL
                                          : content_opaque("memory that was written in rows");
}

static void copy(machine *m, const work *w)
{
    require_access(m, ACCESS_WRITE, w->value[TO], w->value[TO_SIZE], w->name);
    require_access(m, ACCESS_READ, w->value[FROM], w->value[FROM_SIZE], w->name);
    write_device_memory(m, w, unless_dense(w));
}

/* FROM is the byte. */
static void fill(machine *m, const work *w)
{
    require_access(m, ACCESS_WRITE, w->value[TO], w->value[TO_SIZE], w->name);
    const content *vague = unless_dense(w);
    write_device_memory(m, w, vague ? vague : content_filled(w->value[FROM]));
}

static bool is_one_row(extent box)
{
    return term_is(box.height, 1) && term_is(box.depth, 1);
}

/* From the first byte to the last. */
static term *span_of(end e, extent box)
{
    if (is_one_row(box) || !e.pointer)
        return box.width_bytes;
    term *zero = term_const(0), *rows_before_last = term_plus(box.height, -1);
    if (e.rows_per_slice)
        rows_before_last =
            term_add(rows_before_last, term_mul(term_plus(box.depth, -1), e.rows_per_slice));
    term *has_rows = term_and(term_lt(zero, box.height), term_lt(zero, box.depth));
    return term_ite(term_and(has_rows, term_lt(zero, box.width_bytes)),
                    term_add(term_mul(rows_before_last, e.pitch), box.width_bytes), zero);
}

static term *submit_copy(machine *m, const call *c, end to, end from, extent box)
{
    term *values[COPY_VALUES] = {[TO] = to.pointer ? to.pointer : in_an_array(),
                                 [TO_SIZE] = span_of(to, box),
                                 [FROM] = from.pointer ? from.pointer : in_an_array(),
                                 [FROM_SIZE] = span_of(from, box),
                                 [IS_DENSE] = term_bool(is_one_row(box))};
    work_submit(m, c, (work){copy, .value = values, .count = COPY_VALUES});
    return api_status(m, c);
}

/* `value` has as many bytes as an element. */
static term *submit_fill(machine *m, const call *c, end to, extent box, term *value, bool is_byte)
{
    bool is_uniform = is_byte || term_is(value, 0);
    term *values[COPY_VALUES] = {to.pointer, span_of(to, box), value, term_const(0),
                                 term_bool(is_one_row(box) && is_uniform)};
    work_submit(m, c, (work){fill, .value = values, .count = COPY_VALUES});
    return term_const(0);
}

static extent extent_of_call(const call *c, wide element_bytes)
{
    term *one = term_const(1), *height = call_role(c, 'h');
    term *width = call_role(c, height ? 'w' : 'n');
    return (extent){term_scale(width, element_bytes), height ? height : one, one};
}

/* A position is laid out like an extent. */
static end moved_to(end e, extent position)
{
    term *rows = position.height;
    if (e.rows_per_slice)
        rows = term_add(rows, term_mul(position.depth, e.rows_per_slice));
    e.pointer = term_add(e.pointer, term_add(term_mul(rows, e.pitch), position.width_bytes));
    return e;
}

static const array_shape *shape_of(term *array)
{
    return array->op == T_ADDRESS ? array->object->array : NULL;
}

static end end_in_array(term *array, extent position)
{
    const array_shape *shape = shape_of(array);
    return shape ? moved_to((end){array, shape->row_bytes, shape->rows_per_slice}, position)
                 : (end){NULL};
}

static end end_of_call(const call *c, char pointer, char pitch, char array)
{
    const char *role = strchr(c->roles, array);
    if (!role)
        return (end){call_role(c, pointer), call_role(c, pitch)};
    size_t at = (size_t)(role - c->roles);
    extent position = {call_unsigned(c, at + 1), call_unsigned(c, at + 2), term_const(0)};
    return end_in_array(c->arg[at], position);
}

static term *run_copy(machine *m, const call *c)
{
    end to = end_of_call(c, 'd', 'D', 'A'), from = end_of_call(c, 's', 'S', 'B');
    end *symbol_end = c->variant == 'd' ? &to : &from;
    if (call_role(c, '+'))
        symbol_end->pointer = term_add(symbol_end->pointer, call_role(c, '+'));
    return submit_copy(m, c, to, from, extent_of_call(c, 1));
}

/* The variant is the size of an element. */
static term *run_fill(machine *m, const call *c)
{
    return submit_fill(m, c, (end){call_role(c, 'd'), call_role(c, 'D')},
                       extent_of_call(c, c->variant), call_role(c, 'v'), c->variant == 1);
}

static extent load_extent(machine *m, term *record)
{
    term *width = load_size(m, record, offsetof(struct cudaExtent, width));
    term *height = load_size(m, record, offsetof(struct cudaExtent, height));
    return (extent){width, height, load_size(m, record, offsetof(struct cudaExtent, depth))};
}

static end load_pitched(machine *m, term *record)
{
    term *pointer = load_size(m, record, offsetof(struct cudaPitchedPtr, ptr));
    term *pitch = load_size(m, record, offsetof(struct cudaPitchedPtr, pitch));
    return (end){pointer, pitch, load_size(m, record, offsetof(struct cudaPitchedPtr, ysize))};
}

typedef struct {
    size_t array, position, pointer;
} end_layout;

/* In an array, positions and widths count elements, and `element_bytes` receives their size. */
static end load_end(machine *m, term *record, end_layout at, term **element_bytes)
{
    term *array = load_size(m, record, at.array);
    extent position = load_extent(m, term_plus(record, at.position));
    if (term_is(array, 0))
        return moved_to(load_pitched(m, term_plus(record, at.pointer)), position);
    *element_bytes = shape_of(array) ? shape_of(array)->element_bytes : in_an_array();
    position.width_bytes = term_mul(position.width_bytes, *element_bytes);
    return end_in_array(array, position);
}

#define LAYOUT_3D(type)                                                                 \
    {                                                                                   \
        {offsetof(type, dstArray), offsetof(type, dstPos), offsetof(type, dstPtr)},     \
            {offsetof(type, srcArray), offsetof(type, srcPos), offsetof(type, srcPtr)}, \
            offsetof(type, extent),                                                     \
    }

/* The variant says whether it is between devices. */
static term *run_copy_3d(machine *m, const call *c)
{
    static const struct {
        end_layout to, from;
        size_t extent;
    } layouts[] = {LAYOUT_3D(struct cudaMemcpy3DParms), LAYOUT_3D(struct cudaMemcpy3DPeerParms)};
    term *record = call_role(c, 'r');
    term *element_bytes = term_const(1);
    end to = load_end(m, record, layouts[c->variant].to, &element_bytes);
    end from = load_end(m, record, layouts[c->variant].from, &element_bytes);
    extent box = load_extent(m, term_plus(record, layouts[c->variant].extent));
    box.width_bytes = term_mul(box.width_bytes, element_bytes);
    return submit_copy(m, c, to, from, box);
}

static term *run_fill_3d(machine *m, const call *c)
{
    end to = load_pitched(m, call_role(c, 'r'));
    return submit_fill(m, c, to, load_extent(m, call_role(c, 'e')), call_role(c, 'v'), true);
}

/* The driver's record is the same. */
static term *run_fill_node(machine *m, const call *c)
{
    typedef struct cudaMemsetParams params;
    term *record = call_role(c, 'r');
    term *pointer = load_size(m, record, offsetof(params, dst));
    end to = {pointer, load_size(m, record, offsetof(params, pitch))};
    term *element_bytes = load_unsigned(m, record, offsetof(params, elementSize));
    term *width_bytes = term_mul(load_size(m, record, offsetof(params, width)), element_bytes);
    extent box = {width_bytes, load_size(m, record, offsetof(params, height)), term_const(1)};
    return submit_fill(m, c, to, box, load_unsigned(m, record, offsetof(params, value)),
                       term_is(element_bytes, 1));
}

/* `record` is at the end's own fields, which are alike for the source and the destination. */
static end load_driver_end(machine *m, term *record, bool is_3d)
{
#define SOURCE_FIELD(name) (is_3d ? offsetof(CUDA_MEMCPY3D, name) : offsetof(CUDA_MEMCPY2D, name))
    term *type = load_unsigned(m, record, SOURCE_FIELD(srcMemoryType));
    if (!term_is_const(type) || type->value == CU_MEMORYTYPE_ARRAY)
        return (end){NULL};
    bool on_host = type->value == CU_MEMORYTYPE_HOST;
    end e = {load_size(m, record, on_host ? SOURCE_FIELD(srcHost) : SOURCE_FIELD(srcDevice))};
    e.pitch = load_size(m, record, SOURCE_FIELD(srcPitch));
    e.rows_per_slice = is_3d ? load_size(m, record, offsetof(CUDA_MEMCPY3D, srcHeight)) : NULL;
    return moved_to(e, load_extent(m, record));
#undef SOURCE_FIELD
}

/* The variant says whether it has three dimensions. */
static term *run_driver_copy(machine *m, const call *c)
{
#define FIELD(name) (c->variant ? offsetof(CUDA_MEMCPY3D, name) : offsetof(CUDA_MEMCPY2D, name))
    term *record = call_role(c, 'r');
    end from = load_driver_end(m, record, c->variant);
    end to = load_driver_end(m, term_plus(record, FIELD(dstXInBytes)), c->variant);
    extent box = load_extent(m, term_plus(record, FIELD(WidthInBytes)));
    box.depth = c->variant ? box.depth : term_const(1);
    return submit_copy(m, c, to, from, box);
#undef FIELD
}

/* As one arbitrary copy of the batch, with arrays of destinations, sources and sizes. */
static term *run_copy_batch(machine *m, const call *c)
{
    term *index = term_var(SYM_CHOICE, (range){0, UINT32_MAX}, NULL), *parts[3];
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        parts[i] = load_size(m, term_add(c->arg[i], term_scale(index, sizeof(size_t))), 0);
    branch b;
    if (branch_enter(m, term_lt(index, call_role(c, 'n')), &b)) {
        require_access(m, ACCESS_WRITE, parts[0], parts[2], api_name(m, c));
        require_access(m, ACCESS_READ, parts[1], parts[2], api_name(m, c));
        branch_leave(m, &b);
    }
    static const char why[] = "memory that a batch of copies writes";
    targets all = pointer_targets(parts[0], m->now.path);
    VEC_EACH (t, all) {
        if (t->object)
            memory_forget(m, t->object, why);
        else
            forget_device_memory(m, why);
    }
    VEC_FREE(all);
    return term_const(0);
}

/* The variant is the size. */
static term *run_write_value(machine *m, const call *c)
{
    extent box = {term_const(c->variant), term_const(1), term_const(1)};
    return submit_fill(m, c, (end){call_role(c, 'd')}, box, call_role(c, 'v'), false);
}

/* clang-format off */
/* A call, and its form that ends with a stream. */
#define WITH_ASYNC(name, run, kind, letters)             \
    {name, run, .variant = (kind), .roles = (letters)},  \
    {name "Async", run, .variant = (kind), .roles = letters "q"}
/* clang-format on */

const model copy_models[] = {
    WITH_ASYNC("cudaMemcpy", run_copy, 0, "dsn-"),
    WITH_ASYNC("cudaMemcpyPeer", run_copy, 0, "d-s-n"),
    WITH_ASYNC("cudaMemcpyToSymbol", run_copy, 'd', "dsn+-"),
    WITH_ASYNC("cudaMemcpyFromSymbol", run_copy, 's', "dsn+-"),
    WITH_ASYNC("cudaMemcpy2D", run_copy, 0, "dDsSwh-"),
    WITH_ASYNC("cudaMemcpyToArray", run_copy, 0, "A--sn-"),
    WITH_ASYNC("cudaMemcpyFromArray", run_copy, 0, "dB--n-"),
    WITH_ASYNC("cudaMemcpy2DToArray", run_copy, 0, "A--sSwh-"),
    WITH_ASYNC("cudaMemcpy2DFromArray", run_copy, 0, "dDB--wh-"),
    WITH_ASYNC("cudaMemcpy3D", run_copy_3d, false, "r"),
    WITH_ASYNC("cudaMemcpy3DPeer", run_copy_3d, true, "r"),
    WITH_ASYNC("cudaMemset", run_fill, 1, "dvn"),
    WITH_ASYNC("cudaMemset2D", run_fill, 1, "dDvwh"),
    WITH_ASYNC("cudaMemset3D", run_fill_3d, 0, "rve"),
    {"cudaMemcpyArrayToArray", run_copy, .roles = "A--B--n"},
    {"cudaMemcpy2DArrayToArray", run_copy, .roles = "A--B--wh"},
    {"cudaMemcpyBatchAsync", run_copy_batch, .roles = "---n"},

    WITH_ASYNC("cuMemcpy", run_copy, 0, "dsn"),
    WITH_ASYNC("cuMemcpyHtoD", run_copy, 0, "dsn"),
    WITH_ASYNC("cuMemcpyDtoH", run_copy, 0, "dsn"),
    WITH_ASYNC("cuMemcpyDtoD", run_copy, 0, "dsn"),
    WITH_ASYNC("cuMemcpyPeer", run_copy, 0, "d-s-n"),
    WITH_ASYNC("cuMemcpyHtoA", run_copy, 0, "--sn"),
    WITH_ASYNC("cuMemcpyAtoH", run_copy, 0, "d--n"),
    WITH_ASYNC("cuMemcpy2D", run_driver_copy, false, "r"),
    WITH_ASYNC("cuMemcpy3D", run_driver_copy, true, "r"),
    WITH_ASYNC("cuMemcpy3DPeer", run_driver_copy, true, "r"),
    WITH_ASYNC("cuMemsetD8", run_fill, 1, "dvn"),
    WITH_ASYNC("cuMemsetD16", run_fill, 2, "dvn"),
    WITH_ASYNC("cuMemsetD32", run_fill, 4, "dvn"),
    WITH_ASYNC("cuMemsetD2D8", run_fill, 1, "dDvwh"),
    WITH_ASYNC("cuMemsetD2D16", run_fill, 2, "dDvwh"),
    WITH_ASYNC("cuMemsetD2D32", run_fill, 4, "dDvwh"),
    {"cuMemcpyDtoA", run_copy, .roles = "--sn"},
    {"cuMemcpyAtoD", run_copy, .roles = "d--n"},
    {"cuMemcpy2DUnaligned", run_driver_copy, .roles = "r"},
    {"cuMemcpyBatchAsync", run_copy_batch, .roles = "---n"},
    {"cuStreamWriteValue32", run_write_value, .variant = 4, "qdv"},
    {"cuStreamWriteValue64", run_write_value, .variant = 8, "qdv"},

    GRAPH_NODE("cudaGraph", "Memcpy", "", run_copy_3d, false, "r"),
    GRAPH_NODE("cudaGraph", "Memcpy", "1D", run_copy, 0, "dsn"),
    GRAPH_NODE("cudaGraph", "Memcpy", "ToSymbol", run_copy, 'd', "dsn+"),
    GRAPH_NODE("cudaGraph", "Memcpy", "FromSymbol", run_copy, 's', "dsn+"),
    GRAPH_NODE("cudaGraph", "Memset", "", run_fill_node, 0, "r"),
    GRAPH_NODE("cuGraph", "Memcpy", "", run_driver_copy, true, "r"),
    GRAPH_NODE("cuGraph", "Memset", "", run_fill_node, 0, "r"),
    {NULL},
};
