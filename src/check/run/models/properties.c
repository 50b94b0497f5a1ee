/* What a program can learn of its device. The compute capability is an input, and what follows from
 * it is exact, so a witness is a device that exists. All devices of a machine are taken to be
 * alike.
 */
#include "check/run/models/models.h"

#include <driver_types.h>
#include <llvm-c/DebugInfo.h>

enum { KIB = 1024, NO_ATTRIBUTE = -1 };

typedef enum {
    MAJOR,
    MINOR,
    SHARED_PER_BLOCK,
    SHARED_PER_PROCESSOR,
    SHARED_RESERVED,
    THREADS_PER_PROCESSOR,
    BLOCKS_PER_PROCESSOR,
    HAS_CLUSTERS,
    COLUMNS,
} column;

/* From the technical specifications in the CUDA programming guide. */
static const int architectures[][COLUMNS] = {
    {7, 5, 64 * KIB, 64 * KIB, 0, 1024, 16, false},
    {8, 0, 163 * KIB, 164 * KIB, KIB, 2048, 32, false},
    {8, 6, 99 * KIB, 100 * KIB, KIB, 1536, 16, false},
    {8, 7, 163 * KIB, 164 * KIB, KIB, 1536, 16, false},
    {8, 9, 99 * KIB, 100 * KIB, KIB, 1536, 24, false},
    {9, 0, 227 * KIB, 228 * KIB, KIB, 2048, 32, true},
    {10, 0, 227 * KIB, 228 * KIB, KIB, 2048, 32, true},
    {10, 3, 227 * KIB, 228 * KIB, KIB, 2048, 32, true},
    {11, 0, 227 * KIB, 228 * KIB, KIB, 1536, 24, true},
    {12, 0, 99 * KIB, 100 * KIB, KIB, 1536, 24, true},
    {12, 1, 99 * KIB, 100 * KIB, KIB, 1536, 24, true},
};

typedef enum {
    ANY_OF,          /* each of the values can be met */
    AT_MOST_THOSE,   /* the value is one of them, but which is opaque */
    BY_ARCHITECTURE, /* `values.lo` is a column */
} certainty;

typedef struct {
    const char *field; /* of cudaDeviceProp; an array's elements have consecutive rows */
    int attribute;     /* the driver's number is the same */
    range values;
    certainty kind;
} property;

static const property properties[] = {
    {"maxThreadsPerBlock", cudaDevAttrMaxThreadsPerBlock, {1024, 1024}},
    {"maxThreadsDim", cudaDevAttrMaxBlockDimX, {1024, 1024}},
    {"maxThreadsDim", cudaDevAttrMaxBlockDimY, {1024, 1024}},
    {"maxThreadsDim", cudaDevAttrMaxBlockDimZ, {64, 64}},
    {"maxGridSize", cudaDevAttrMaxGridDimX, {INT32_MAX, INT32_MAX}},
    {"maxGridSize", cudaDevAttrMaxGridDimY, {65535, 65535}},
    {"maxGridSize", cudaDevAttrMaxGridDimZ, {65535, 65535}},
    {"sharedMemPerBlock", cudaDevAttrMaxSharedMemoryPerBlock, {49152, 49152}},
    {"totalConstMem", cudaDevAttrTotalConstantMemory, {65536, 65536}},
    {"warpSize", cudaDevAttrWarpSize, {32, 32}},
    {"memPitch", cudaDevAttrMaxPitch, {INT32_MAX, INT32_MAX}},
    {"regsPerBlock", cudaDevAttrMaxRegistersPerBlock, {65536, 65536}},
    {"regsPerMultiprocessor", cudaDevAttrMaxRegistersPerMultiprocessor, {65536, 65536}},
    {"textureAlignment", cudaDevAttrTextureAlignment, {512, 512}},
    {"surfaceAlignment", cudaDevAttrSurfaceAlignment, {512, 512}},
    {"texturePitchAlignment", cudaDevAttrTexturePitchAlignment, {32, 32}},
    {"canMapHostMemory", cudaDevAttrCanMapHostMemory, {1, 1}},
    {"concurrentKernels", cudaDevAttrConcurrentKernels, {1, 1}},
    {"deviceOverlap", cudaDevAttrGpuOverlap, {1, 1}},
    {"unifiedAddressing", cudaDevAttrUnifiedAddressing, {1, 1}},
    {"managedMemory", cudaDevAttrManagedMemory, {1, 1}},
    {"streamPrioritiesSupported", cudaDevAttrStreamPrioritiesSupported, {1, 1}},
    {"globalL1CacheSupported", cudaDevAttrGlobalL1CacheSupported, {1, 1}},
    {"localL1CacheSupported", cudaDevAttrLocalL1CacheSupported, {1, 1}},
    {"computePreemptionSupported", cudaDevAttrComputePreemptionSupported, {1, 1}},
    {"cooperativeLaunch", cudaDevAttrCooperativeLaunch, {1, 1}},

    {"major", cudaDevAttrComputeCapabilityMajor, {MAJOR}, BY_ARCHITECTURE},
    {"minor", cudaDevAttrComputeCapabilityMinor, {MINOR}, BY_ARCHITECTURE},
    {"sharedMemPerBlockOptin",
     cudaDevAttrMaxSharedMemoryPerBlockOptin,
     {SHARED_PER_BLOCK},
     BY_ARCHITECTURE},
    {"sharedMemPerMultiprocessor",
     cudaDevAttrMaxSharedMemoryPerMultiprocessor,
     {SHARED_PER_PROCESSOR},
     BY_ARCHITECTURE},
    {"reservedSharedMemPerBlock",
     cudaDevAttrReservedSharedMemoryPerBlock,
     {SHARED_RESERVED},
     BY_ARCHITECTURE},
    {"maxThreadsPerMultiProcessor",
     cudaDevAttrMaxThreadsPerMultiProcessor,
     {THREADS_PER_PROCESSOR},
     BY_ARCHITECTURE},
    {"maxBlocksPerMultiProcessor",
     cudaDevAttrMaxBlocksPerMultiprocessor,
     {BLOCKS_PER_PROCESSOR},
     BY_ARCHITECTURE},
    {"clusterLaunch", cudaDevAttrClusterLaunch, {HAS_CLUSTERS}, BY_ARCHITECTURE},

    {"multiProcessorCount", cudaDevAttrMultiProcessorCount, {4, 192}},
    {"totalGlobalMem", NO_ATTRIBUTE, {(wide)1 << 30, (wide)288 << 30}},
    {"integrated", cudaDevAttrIntegrated, {0, 1}},
    {"ECCEnabled", cudaDevAttrEccEnabled, {0, 1}},
    {"kernelExecTimeoutEnabled", cudaDevAttrKernelExecTimeout, {0, 1}},
    {"concurrentManagedAccess", cudaDevAttrConcurrentManagedAccess, {0, 1}},
    {"pageableMemoryAccess", cudaDevAttrPageableMemoryAccess, {0, 1}},
    {"memoryPoolsSupported", cudaDevAttrMemoryPoolsSupported, {0, 1}},
    {"computeMode", cudaDevAttrComputeMode, {0, 3}},

    {"l2CacheSize", cudaDevAttrL2CacheSize, {1 << 18, 1 << 28}, AT_MOST_THOSE},
    {"asyncEngineCount", cudaDevAttrAsyncEngineCount, {1, 32}, AT_MOST_THOSE},
    {"memoryBusWidth", cudaDevAttrGlobalMemoryBusWidth, {32, 16384}, AT_MOST_THOSE},
    {"clockRate", cudaDevAttrClockRate, {100000, 5000000}, AT_MOST_THOSE},
    {"memoryClockRate", cudaDevAttrMemoryClockRate, {100000, 20000000}, AT_MOST_THOSE},
    {"maxTexture1D", cudaDevAttrMaxTexture1DWidth, {131072, 131072}},
    {"maxTexture2D", cudaDevAttrMaxTexture2DWidth, {131072, 131072}},
    {"maxTexture2D", cudaDevAttrMaxTexture2DHeight, {65536, 65536}},
    {"maxTexture3D", cudaDevAttrMaxTexture3DWidth, {16384, 16384}},
    {"maxTexture3D", cudaDevAttrMaxTexture3DHeight, {16384, 16384}},
    {"maxTexture3D", cudaDevAttrMaxTexture3DDepth, {16384, 16384}},
};

static const char unknown_property[] = "a property of the device";

static term *device_input(const char *name, range values)
{
    term *value = term_apply(name, NULL, 0, SYM_INPUT, values, "the device");
    value->name = name;
    value->symbol->is_of_device = true;
    return value;
}

static term *capability_of(size_t row)
{
    return term_const(10 * architectures[row][MAJOR] + architectures[row][MINOR]);
}

static term *compute_capability(void)
{
    range values = {capability_of(0)->value, capability_of(COUNT_OF(architectures) - 1)->value};
    term *capability = device_input("compute capability", values);
    if (!capability->symbol->invariant) {
        term *exists = term_bool(false);
        for (size_t i = 0; i < COUNT_OF(architectures); i++)
            exists = term_or(exists, term_eq(capability, capability_of(i)));
        capability->symbol->invariant = exists;
    }
    return capability;
}

static term *property_value(const property *p)
{
    if (p->kind == AT_MOST_THOSE)
        return term_apply(p->field, NULL, 0, SYM_OPAQUE, p->values, unknown_property);
    if (p->kind == ANY_OF)
        return p->values.lo == p->values.hi ? term_const(p->values.lo)
                                            : device_input(p->field, p->values);
    term *value = term_const(architectures[0][p->values.lo]);
    for (size_t i = 1; i < COUNT_OF(architectures); i++)
        if (architectures[i][p->values.lo] != architectures[i - 1][p->values.lo])
            value = term_ite(term_ge(compute_capability(), capability_of(i)),
                             term_const(architectures[i][p->values.lo]), value);
    return value;
}

/* NULL if the table lacks it. */
static term *field_value(const char *field, wide element)
{
    for (size_t i = 0; i + element < COUNT_OF(properties); i++)
        if (text_is(properties[i].field, field) && text_is(properties[i + element].field, field))
            return property_value(&properties[i + element]);
    return NULL;
}

static term *attribute_value(void *context, term *attribute)
{
    (void)context;
    for (size_t i = 0; i < COUNT_OF(properties); i++)
        if (term_is(attribute, properties[i].attribute))
            return property_value(&properties[i]);
    return term_apply("attribute", &attribute, 1, SYM_OPAQUE, (range){-1, INT32_MAX},
                      unknown_property);
}

static LLVMMetadataKind kind_of(LLVMValueRef node)
{
    return LLVMGetMetadataKind(LLVMValueAsMetadata(node));
}

static const char *type_name(arena *mem, LLVMValueRef node)
{
    size_t length = 0;
    const char *name = LLVMDITypeGetName(LLVMValueAsMetadata(node), &length);
    return length ? arena_strndup(mem, name, length) : "";
}

/* The first node of a kind that `node` leads to within a few steps; or NULL. */
static LLVMValueRef find_node(LLVMValueRef node, LLVMMetadataKind kind, unsigned steps,
                              bool (*is_wanted)(LLVMValueRef))
{
    if (!node || !LLVMIsAMDNode(node))
        return NULL;
    if (kind_of(node) == kind && is_wanted(node))
        return node;
    for (unsigned i = 0; steps && i < LLVMGetMDNodeNumOperands(node); i++) {
        LLVMValueRef found = find_node(LLVMGetOperand(node, i), kind, steps - 1, is_wanted);
        if (found)
            return found;
    }
    return NULL;
}

static bool is_property_record(LLVMValueRef node)
{
    return text_is(type_name(term_arena(), node), "cudaDeviceProp") &&
           LLVMDITypeGetSizeInBits(LLVMValueAsMetadata(node));
}

static bool has_operands(LLVMValueRef node)
{
    return LLVMGetMDNodeNumOperands(node) > 0;
}

/* The record's layout changes with the toolkit, so it is taken from the debug information of a
 * declaration of the function. NULL if no file looks into the record. */
static LLVMValueRef property_record(const machine *m, const char *function)
{
    enum { STEPS_TO_A_PARAMETERS_TARGET = 5 };
    LLVMValueRef record = NULL;
    VEC_EACH (module, m->program->modules[SIDE_HOST]) {
        LLVMValueRef declaration = LLVMGetNamedFunction(*module, function);
        LLVMMetadataRef described = declaration ? LLVMGetSubprogram(declaration) : NULL;
        if (described && !record)
            record = find_node(LLVMMetadataAsValue(m->program->context, described),
                               LLVMDICompositeTypeMetadataKind, STEPS_TO_A_PARAMETERS_TARGET,
                               is_property_record);
    }
    return record;
}

static void store_member(machine *m, term *record, LLVMValueRef member)
{
    const char *name = type_name(m->mem, member);
    LLVMMetadataRef type = LLVMValueAsMetadata(member);
    term *at = term_plus(record, LLVMDITypeGetOffsetInBits(type) / 8);
    uint64_t size_bytes = LLVMDITypeGetSizeInBits(type) / 8;
    if (field_value(name, 1))
        size_bytes = sizeof(int);
    for (wide i = 0; field_value(name, i); i++)
        memory_store(m, term_plus(at, i * size_bytes), size_bytes, field_value(name, i));
}

void properties_describe(machine *m, term *record, term *size_or_null, const char *function)
{
    LLVMValueRef type = property_record(m, function);
    LLVMValueRef members = find_node(type, LLVMMDTupleMetadataKind, 1, has_operands);
    term *size =
        members ? term_const(LLVMDITypeGetSizeInBits(LLVMValueAsMetadata(type)) / 8) : size_or_null;
    memory_fill(m, record, size, m->device_description);
    for (unsigned i = 0; members && i < LLVMGetMDNodeNumOperands(members); i++)
        if (kind_of(LLVMGetOperand(members, i)) == LLVMDIDerivedTypeMetadataKind)
            store_member(m, record, LLVMGetOperand(members, i));
}

static term *run_get_properties(machine *m, const call *c)
{
    properties_describe(m, c->arg[0], call_written_bytes(m, c, 0), c->name);
    return term_const(0);
}

static term *run_get_attribute(machine *m, const call *c)
{
    memory_store(m, c->arg[0], sizeof(int), term_over_choices(c->arg[1], attribute_value, NULL));
    return term_const(0);
}

static term *run_get_capability(machine *m, const call *c)
{
    memory_store(m, c->arg[0], sizeof(int), field_value("major", 0));
    memory_store(m, c->arg[1], sizeof(int), field_value("minor", 0));
    return term_const(0);
}

static term *run_get_count(machine *m, const call *c)
{
    memory_store(m, c->arg[0], sizeof(int), device_input("the number of devices", (range){1, 16}));
    return term_const(0);
}

/* Roles: t receives the size of the device's memory, and f how much of it is free. */
static term *run_get_memory(machine *m, const call *c)
{
    term *total = field_value("totalGlobalMem", 0);
    memory_store(m, call_role(c, 't'), sizeof(size_t), total);
    if (call_role(c, 'f')) {
        term *unused = term_var(SYM_INPUT, (range){0, total->range.hi}, "the device");
        unused->name = "free memory";
        memory_store(m, call_role(c, 'f'), sizeof(size_t), term_min(unused, total));
    }
    return term_const(0);
}

static term *run_get_version(machine *m, const call *c)
{
    range since_sm_75 = {10000, 99999};
    memory_store(m, c->arg[0], sizeof(int),
                 term_apply(c->name, NULL, 0, SYM_OPAQUE, since_sm_75, "the version of CUDA"));
    return term_const(0);
}

const model property_models[] = {
    BOTH_APIS("DriverGetVersion", run_get_version, 0, "-"),
    {"cudaRuntimeGetVersion", run_get_version, 1},
    {"cudaGetDeviceProperties", run_get_properties, 1},
    BOTH_APIS("DeviceGetAttribute", run_get_attribute, 0, "--"),
    {"cuDeviceComputeCapability", run_get_capability, 2},
    {"cudaGetDeviceCount", run_get_count, 1},
    {"cuDeviceGetCount", run_get_count, 1},
    {"cuDeviceTotalMem", run_get_memory, .roles = "t"},
    BOTH_APIS("MemGetInfo", run_get_memory, 0, "ft"),
    {NULL},
};
