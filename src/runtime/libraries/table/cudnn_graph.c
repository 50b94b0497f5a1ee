/* cuDNN's graph API. A plan cannot be asked for its tensors, and outlives their descriptors. So
 * each descriptor inherits the tensors of those that are set in it, or that it is read from:
 *
 *     tensor -> operation -> graph -> engine or heuristics -> configuration -> plan
 *
 * and a call pairs the plan's tensors with the pointers of its variant pack, by their ids. */
#include "base/map.h"
#include "runtime/code/kernel.h"
#include "runtime/libraries/call.h"
#include "runtime/libraries/table/cudnn.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

enum { GET_ATTRIBUTE = FIRST_OWN_HELPER };

enum {
    CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE = 402,
    CUDNN_ATTR_EXECUTION_PLAN_KERNEL_CACHE = 406,
    CUDNN_ATTR_TENSOR_DATA_TYPE = 901,
    CUDNN_ATTR_TENSOR_DIMENSIONS = 902,
    CUDNN_ATTR_TENSOR_STRIDES = 903,
    CUDNN_ATTR_TENSOR_VECTOR_COUNT = 904,
    CUDNN_ATTR_TENSOR_UNIQUE_ID = 906,
    CUDNN_ATTR_TENSOR_IS_VIRTUAL = 907,
    CUDNN_ATTR_TENSOR_IS_BY_VALUE = 908,
    CUDNN_ATTR_TENSOR_REORDERING_MODE = 909,
    CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC = 913,
    CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS = 1000,
    CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS = 1001,
    CUDNN_ATTR_VARIANT_PACK_WORKSPACE = 1003,
    CUDNN_ATTR_VARIANT_PACK_OVERRIDE_UNIQUE_IDS = 1010,
    CUDNN_TYPE_INT64 = 3,
    CUDNN_TYPE_BACKEND_DESCRIPTOR = 15,
};

/* The attributes by which operations name their results. Any other tensor is said to be read. */
#define RESULTS(X)                                                  \
    X(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, 705)              \
    X(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX, 710)            \
    X(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW, 715)          \
    X(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, 753)                    \
    X(CUDNN_ATTR_OPERATION_POINTWISE_DXDESC, 756)                   \
    X(CUDNN_ATTR_OPERATION_MATMUL_CDESC, 1522)                      \
    X(CUDNN_ATTR_OPERATION_REDUCTION_YDESC, 1611)                   \
    X(CUDNN_ATTR_OPERATION_RESAMPLE_FWD_YDESC, 1711)                \
    X(CUDNN_ATTR_OPERATION_RESAMPLE_BWD_DXDESC, 1720)               \
    X(CUDNN_ATTR_OPERATION_CONCAT_OUTPUT_DESC, 1803)                \
    X(CUDNN_ATTR_OPERATION_NORM_FWD_OUTPUT_RUNNING_MEAN_DESC, 2011) \
    X(CUDNN_ATTR_OPERATION_NORM_FWD_OUTPUT_RUNNING_VAR_DESC, 2012)  \
    X(CUDNN_ATTR_OPERATION_NORM_FWD_YDESC, 2013)                    \
    X(CUDNN_ATTR_OPERATION_NORM_BWD_DSCALE_DESC, 2107)              \
    X(CUDNN_ATTR_OPERATION_NORM_BWD_DBIAS_DESC, 2108)               \
    X(CUDNN_ATTR_OPERATION_NORM_BWD_DXDESC, 2109)                   \
    X(CUDNN_ATTR_OPERATION_RESHAPE_YDESC, 2201)                     \
    X(CUDNN_ATTR_OPERATION_RNG_YDESC, 2310)

static bool names_result(int64_t attribute)
{
#define X(name, value) attribute == (value) ||
    return RESULTS(X) false;
#undef X
}

typedef struct {
    int64_t id, sizes[MAX_RANK], strides[MAX_RANK];
    size_t rank; /* 0 if the descriptor is of something else */
    unsigned element_bits;
    bool is_virtual, is_by_value; /* so that it has no memory on the device */
    bool is_irregular;            /* its dimensions and strides do not give its extent */
    bool is_written;
    const char *name;
} tensor;

typedef VEC(int64_t) words;

typedef struct {
    tensor own;
    VEC(tensor) tensors;
    _Atomic int64_t workspace_bytes; /* of a plan, once it has been asked */
    atomic_bool knows_workspace;
    words ids, pointers; /* of a variant pack */
    int64_t workspace;
    bool overrides_shapes;
} descriptor;

/* Under the lock. A record is read without it in a call that is given its descriptor, which the
 * program may not change meanwhile. */
static intmap descriptors;

static descriptor *record_of(int64_t handle)
{
    descriptor *d = intmap_get(&descriptors, (uint64_t)handle);
    if (!d)
        intmap_put(&descriptors, (uint64_t)handle, d = heap_alloc(sizeof *d));
    return d;
}

static void forget(int64_t handle)
{
    LOCKED;
    descriptor *d = intmap_remove(&descriptors, (uint64_t)handle);
    if (!d)
        return;
    VEC_FREE(d->tensors);
    VEC_FREE(d->ids);
    VEC_FREE(d->pointers);
    free(d);
}

static void note_created(library_call *call)
{
    forget(*(const int64_t *)host_pointer((uint64_t)call->values[1]));
}

static void note_destroyed(library_call *call)
{
    forget(call->values[0]);
}

static tensor *find_tensor(const descriptor *d, int64_t id)
{
    VEC_EACH (t, d->tensors)
        if (t->id == id)
            return t;
    return NULL;
}

static extent extent_of(const tensor *t)
{
    return extent_of_tensor(t->rank, t->sizes, t->strides);
}

/* Of two tensors with one id, neither can be trusted to be the larger. */
static void add_tensor(descriptor *to, const tensor *t)
{
    tensor *known = find_tensor(to, t->id);
    if (!known) {
        VEC_PUSH(NULL, to->tensors, *t);
        return;
    }
    known->is_written |= t->is_written;
    known->is_irregular |= t->is_irregular || t->element_bits != known->element_bits ||
                           extent_of(t).count != extent_of(known).count;
}

static void inherit(descriptor *to, const descriptor *from, bool is_result)
{
    if (to == from)
        return;
    tensor own = from->own;
    own.is_written = is_result;
    if (own.rank && !own.is_virtual)
        add_tensor(to, &own);
    VEC_EACH (t, from->tensors)
        add_tensor(to, t);
}

/* Graphs that are built with cudnn-frontend often have letters for ids. */
static const char *name_of_tensor(int64_t id)
{
    char name[64];
    if (id >= 'A' && id <= 'z')
        snprintf(name, sizeof name, "of UID %" PRId64 " ('%c')", id, (char)id);
    else
        snprintf(name, sizeof name, "of UID %" PRId64, id);
    return intern_text(name);
}

static void set_axes(tensor *t, int64_t *axes, const int64_t *given, size_t count)
{
    t->rank = MIN(count, MAX_RANK);
    t->is_irregular |= count > MAX_RANK;
    memcpy(axes, given, t->rank * sizeof *axes);
}

static void set_in_tensor(tensor *t, int64_t attribute, const void *given, size_t count)
{
    switch (attribute) {
    case CUDNN_ATTR_TENSOR_DATA_TYPE:
        t->element_bits = cudnn_type_bits(*(const int *)given);
        break;
    case CUDNN_ATTR_TENSOR_DIMENSIONS:
        set_axes(t, t->sizes, given, count);
        break;
    case CUDNN_ATTR_TENSOR_STRIDES:
        set_axes(t, t->strides, given, count);
        break;
    case CUDNN_ATTR_TENSOR_UNIQUE_ID:
        t->id = *(const int64_t *)given;
        t->name = name_of_tensor(t->id);
        break;
    case CUDNN_ATTR_TENSOR_IS_VIRTUAL:
        t->is_virtual = *(const char *)given;
        break;
    case CUDNN_ATTR_TENSOR_IS_BY_VALUE:
        t->is_by_value = *(const char *)given;
        break;
    case CUDNN_ATTR_TENSOR_VECTOR_COUNT:
        t->is_irregular |= *(const int64_t *)given > 1;
        break;
    case CUDNN_ATTR_TENSOR_REORDERING_MODE:
        t->is_irregular |= *(const int *)given != 0;
        break;
    case CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC:
        t->is_irregular = true;
        break;
    default:
        break;
    }
}

static void set_words(words *list, const int64_t *given, size_t count)
{
    list->count = 0;
    for (size_t i = 0; i < count; i++)
        VEC_PUSH(NULL, *list, given[i]);
}

static void note_set(library_call *call)
{
    int64_t attribute = call->values[1], type = call->values[2];
    size_t count = (size_t)call->values[3];
    const int64_t *given = host_pointer((uint64_t)call->values[4]);
    if (!given || call->values[3] <= 0 || attribute == CUDNN_ATTR_EXECUTION_PLAN_KERNEL_CACHE)
        return;
    LOCKED;
    descriptor *d = record_of(call->values[0]);
    for (size_t i = 0; type == CUDNN_TYPE_BACKEND_DESCRIPTOR && i < count; i++)
        inherit(d, record_of(given[i]), names_result(attribute));
    if (attribute == CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS)
        set_words(&d->ids, given, count);
    else if (attribute == CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS)
        set_words(&d->pointers, given, count);
    else if (attribute == CUDNN_ATTR_VARIANT_PACK_WORKSPACE)
        d->workspace = *given;
    else if (attribute == CUDNN_ATTR_VARIANT_PACK_OVERRIDE_UNIQUE_IDS)
        d->overrides_shapes = true;
    else
        set_in_tensor(&d->own, attribute, given, count);
}

/* The program gives descriptors for the library to fill, as with configurations from heuristics. */
static void note_read(library_call *call)
{
    const int64_t *written = host_pointer((uint64_t)call->values[4]);
    const int64_t *filled = host_pointer((uint64_t)call->values[5]);
    if (call->values[2] != CUDNN_TYPE_BACKEND_DESCRIPTOR || !filled)
        return;
    int64_t count = written ? MIN(*written, call->values[3]) : call->values[3];
    LOCKED;
    for (int64_t i = 0; i < count; i++) {
        descriptor *d = record_of(filled[i]);
        d->tensors.count = 0;
        inherit(d, record_of(call->values[0]), false);
    }
}

static void hold_tensor(library_call *call, const tensor *t, int64_t pointer)
{
    if (t && t->is_by_value)
        return;
    if (!t || t->is_irregular || !t->name) {
        call_give_up(call);
        return;
    }
    call_hold(call,
              &(operand){t->name, (uint64_t)pointer, t->is_written ? ACCESS_WRITE : ACCESS_READ,
                         extent_of(t), t->element_bits, OPTIONAL, .rank = t->rank,
                         .sizes = t->sizes, .strides = t->strides});
}

static int64_t workspace_bytes_of(library_call *call, descriptor *plan)
{
    int64_t size_bytes = 0, count;
    if (!plan->knows_workspace &&
        ASK(call, GET_ATTRIBUTE, call->values[1], CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE,
            CUDNN_TYPE_INT64, 1, OUT(&count), OUT(&size_bytes))) {
        plan->workspace_bytes = size_bytes;
        plan->knows_workspace = true;
    }
    return plan->workspace_bytes;
}

/* A plan that was read from JSON has no tensors that we know of. */
static void describe_execution(library_call *call)
{
    shim_lock();
    descriptor *plan = intmap_get(&descriptors, (uint64_t)call->values[1]);
    const descriptor *pack = intmap_get(&descriptors, (uint64_t)call->values[2]);
    shim_unlock();
    if (!plan || !pack || pack->overrides_shapes || pack->ids.count != pack->pointers.count) {
        call_give_up(call);
        return;
    }
    for (size_t i = 0; i < pack->ids.count; i++)
        hold_tensor(call, find_tensor(plan, pack->ids.at[i]), pack->pointers.at[i]);
    int64_t size_bytes = workspace_bytes_of(call, plan);
    call_hold(call, &(operand){"workspace", (uint64_t)pack->workspace, ACCESS_WRITE,
                               extent_of_run(size_bytes), CHAR_BIT, OPTIONAL,
                               .terms = {{"the plan's workspace size", size_bytes}}});
}

static const call_row rows[] = {
    {"cudnnBackendCreateDescriptor", NULL, "descriptorType *descriptor", .after = note_created},
    {"cudnnBackendDestroyDescriptor", NULL, "*descriptor", .before = note_destroyed},
    {"cudnnBackendSetAttribute", NULL,
     "*descriptor attributeName attributeType =elementCount *arrayOfElements", .after = note_set},
    {"cudnnBackendGetAttribute", NULL,
     "*descriptor attributeName attributeType =requestedElementCount *elementCount "
     "*arrayOfElements",
     .after = note_read},
    {"cudnnBackendExecute", NULL, "*handle *executionPlan *variantPack",
     .describe = describe_execution},
    {0},
};

const library cudnn_graph_library = {
    "cuDNN", rows,
    .helpers = {
        [HELPER_GET_STREAM] = "cudnnGetStream", [GET_ATTRIBUTE] = "cudnnBackendGetAttribute"}};
