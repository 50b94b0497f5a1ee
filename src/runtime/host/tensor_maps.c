/* Hooks that encode tensor maps. The hardware keeps a copy inside the map's extent, so a map that
 * fits its buffer cannot overrun it. */
#include "runtime/host/tensor_maps.h"

#include "base/map.h"
#include "runtime/host/copies.h"

/* Programs encode maps for every launch, so only the latest few under each hash are kept. */
enum { REMEMBERED_SETS = 4096, SET_MAPS = 4, MAP_WORDS = sizeof(CUtensorMap) / sizeof(uint64_t) };

/* CUTLASS and Triton clear this bit of the second word after encoding. */
#define ADJUSTED_BIT (1ULL << 21)

/* Ragged tensors are described by made-up extents, larger than any device's memory. */
#define MAX_REAL_TENSOR_BYTES (1ULL << 40)

typedef struct {
    uint64_t key;
    tensor tensor;
} remembered_map;

static remembered_map remembered[REMEMBERED_SETS][SET_MAPS]; /* the latest first */

static uint64_t key_of(const void *map)
{
    uint64_t words[MAP_WORDS];
    memcpy(words, map, sizeof words);
    words[1] &= ~ADJUSTED_BIT;
    return hash_bytes(words, sizeof words);
}

tensor tensor_of_map(const void *map)
{
    uint64_t key = key_of(map);
    const remembered_map *set = remembered[key % REMEMBERED_SETS];
    for (size_t i = 0; i < SET_MAPS; i++)
        if (set[i].key == key)
            return set[i].tensor;
    return (tensor){0};
}

static void remember(const void *map, tensor t)
{
    uint64_t key = key_of(map);
    remembered_map *set = remembered[key % REMEMBERED_SETS];
    size_t replaced = 0;
    while (replaced + 1 < SET_MAPS && set[replaced].key != key)
        replaced++;
    memmove(set + 1, set, replaced * sizeof *set);
    *set = (remembered_map){key, t};
}

static void after_encode(const char *api, const CUtensorMap *map, tensor t)
{
    LOCKED;
    if (tensor_overruns_buffer(t)) {
        shim_unlock();
        t.misfit_api = api;
        t.misfit_stack = stack_capture();
        shim_lock();
        tensor_suspect(t);
    }
    remember(map, t);
}

/* 0 for the packed types, whose sizes differ between global and shared memory. */
static unsigned element_bytes(CUtensorMapDataType type)
{
    switch (type) {
    case CU_TENSOR_MAP_DATA_TYPE_UINT8:
        return 1;
    case CU_TENSOR_MAP_DATA_TYPE_UINT16:
    case CU_TENSOR_MAP_DATA_TYPE_FLOAT16:
    case CU_TENSOR_MAP_DATA_TYPE_BFLOAT16:
        return 2;
    case CU_TENSOR_MAP_DATA_TYPE_UINT64:
    case CU_TENSOR_MAP_DATA_TYPE_INT64:
    case CU_TENSOR_MAP_DATA_TYPE_FLOAT64:
        return 8;
    default:
        return type <= CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ ? 4 : 0;
    }
}

typedef struct {
    CUtensorMapDataType type;
    CUtensorMapInterleave interleave;
    uint32_t rank;
    const cuuint64_t *lengths, *strides_bytes; /* the innermost dimension has no stride */
    uint64_t box_elements;
} layout;

/* Of a layout that is not understood, only the first byte is held to the buffer. */
static tensor measure(const void *address, layout l)
{
    unsigned width_bytes = element_bytes(l.type);
    tensor t = {(uintptr_t)address, 1};
    if (!width_bytes || l.interleave != CU_TENSOR_MAP_INTERLEAVE_NONE)
        return t;
    uint64_t size_bytes = l.lengths[0] * width_bytes;
    for (uint32_t i = 1; i < l.rank; i++)
        size_bytes = saturating_multiply_add(l.lengths[i] - 1, l.strides_bytes[i - 1], size_bytes);
    if (size_bytes <= MAX_REAL_TENSOR_BYTES)
        t.size_bytes = size_bytes;
    else
        channel_send_note("a tensor map's extent is larger than any buffer, and is not checked");
    t.box_bytes = l.box_elements * width_bytes;
    return t;
}

HOOK(cuTensorMapEncodeTiled,
     (CUtensorMap * map, CUtensorMapDataType type, cuuint32_t rank, void *address,
      const cuuint64_t *lengths, const cuuint64_t *strides, const cuuint32_t *box,
      const cuuint32_t *steps, CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
      CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill))
{
    CUresult result =
        DRIVER(cuTensorMapEncodeTiled)(map, type, rank, address, lengths, strides, box, steps,
                                       interleave, swizzle, promotion, fill);
    if (result != CUDA_SUCCESS)
        return result;
    layout l = {type, interleave, rank, lengths, strides, steps[0] == 1 ? box[0] : 0};
    for (uint32_t i = 1; i < rank; i++)
        l.box_elements *= (box[i] + steps[i] - 1) / MAX(steps[i], 1);
    tensor t = measure(address, l);
    for (uint32_t i = 0; t.box_bytes && i < TENSOR_AXES; i++) {
        t.axes[i] = (tensor_axis){.length = 1, .box = 1, .step = 1};
        if (i < rank)
            t.axes[i] =
                (tensor_axis){.length = (int64_t)lengths[i],
                              .stride_bytes = i ? (int64_t)strides[i - 1] : element_bytes(type),
                              .box = (int32_t)box[i],
                              .step = (int32_t)MAX(steps[i], 1)};
    }
    after_encode("cuTensorMapEncodeTiled", map, t);
    return result;
}

HOOK(cuTensorMapEncodeIm2col,
     (CUtensorMap * map, CUtensorMapDataType type, cuuint32_t rank, void *address,
      const cuuint64_t *lengths, const cuuint64_t *strides, const int *lower, const int *upper,
      cuuint32_t channels, cuuint32_t pixels, const cuuint32_t *steps,
      CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
      CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill))
{
    CUresult result = DRIVER(cuTensorMapEncodeIm2col)(map, type, rank, address, lengths, strides,
                                                      lower, upper, channels, pixels, steps,
                                                      interleave, swizzle, promotion, fill);
    layout l = {type, interleave, rank, lengths, strides, (uint64_t)channels * pixels};
    if (result == CUDA_SUCCESS)
        after_encode("cuTensorMapEncodeIm2col", map, measure(address, l));
    return result;
}

/* The size of its box depends on the copy's operands. */
HOOK(cuTensorMapEncodeIm2colWide,
     (CUtensorMap * map, CUtensorMapDataType type, cuuint32_t rank, void *address,
      const cuuint64_t *lengths, const cuuint64_t *strides, int lower, int upper,
      cuuint32_t channels, cuuint32_t pixels, const cuuint32_t *steps,
      CUtensorMapInterleave interleave, CUtensorMapIm2ColWideMode mode, CUtensorMapSwizzle swizzle,
      CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill))
{
    CUresult result = DRIVER(cuTensorMapEncodeIm2colWide)(
        map, type, rank, address, lengths, strides, lower, upper, channels, pixels, steps,
        interleave, mode, swizzle, promotion, fill);
    if (result == CUDA_SUCCESS)
        after_encode("cuTensorMapEncodeIm2colWide", map,
                     measure(address, (layout){type, interleave, rank, lengths, strides}));
    return result;
}

HOOK(cuTensorMapReplaceAddress, (CUtensorMap * map, void *address))
{
    if (!map)
        return DRIVER(cuTensorMapReplaceAddress)(map, address);
    shim_lock();
    tensor t = tensor_of_map(map);
    shim_unlock();
    CUresult result = DRIVER(cuTensorMapReplaceAddress)(map, address);
    t.address = (uintptr_t)address;
    t.size_bytes = MAX(t.size_bytes, 1);
    t.misfit_api = NULL;
    if (result == CUDA_SUCCESS)
        after_encode("cuTensorMapReplaceAddress", map, t);
    return result;
}

int64_t slot_value(const kernel *k, void *const *parameters, size_t index)
{
    if (is_tensor_map(&k->prover->slots.at[index]))
        return (int64_t)tensor_of_map(slot_place(k, parameters, index)).address;
    return slot_number(k, parameters, index);
}
