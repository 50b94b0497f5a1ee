/* The fatbins, kernels and variables that the compiler's start-up code registers (see
 * crt/host_runtime.h). A fatbin is loaded when something in it is first used. */
#include "base/map.h"
#include "base/vec.h"
#include "cpu/cudart/runtime.h"

#include <pthread.h>

typedef struct binary binary;

typedef struct {
    binary *binary;
    const void *host_address;
    const char *name;
    bool is_kernel;
    CUkernel kernel;
    void **managed_pointer; /* through which the host reaches a managed variable */
} entry;

struct binary {
    void *wrapper; /* first, since a handle points to it */
    CUlibrary library;
    VEC(entry *) entries;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static intmap entries_by_address, entries_by_kernel;

EXPORT void **__cudaRegisterFatBinary(void *wrapper)
{
    binary *b = heap_alloc(sizeof *b);
    b->wrapper = wrapper;
    return &b->wrapper;
}

EXPORT void __cudaRegisterFatBinaryEnd(void **handle)
{
    (void)handle;
}

static void forget(intmap *map, const void *key, const entry *e)
{
    if (intmap_get(map, address_of(key)) == e)
        intmap_remove(map, address_of(key));
}

/* The library stays loaded. This runs at exit, where unloading would wait for running kernels. */
EXPORT void __cudaUnregisterFatBinary(void **handle)
{
    binary *b = (binary *)handle;
    pthread_mutex_lock(&lock);
    VEC_EACH (e, b->entries) {
        forget(&entries_by_address, (*e)->host_address, *e);
        forget(&entries_by_kernel, (*e)->kernel, *e);
        free(*e);
    }
    pthread_mutex_unlock(&lock);
    VEC_FREE(b->entries);
    free(b);
}

/* Each unit that instantiates a template registers the same address; the first one serves. */
static void add_entry(void **handle, entry fields)
{
    entry *e = heap_alloc(sizeof *e);
    *e = fields;
    e->binary = (binary *)handle;
    pthread_mutex_lock(&lock);
    VEC_PUSH(NULL, e->binary->entries, e);
    if (!intmap_get(&entries_by_address, address_of(e->host_address)))
        intmap_put(&entries_by_address, address_of(e->host_address), e);
    pthread_mutex_unlock(&lock);
}

/* The compiler passes further arguments to these three, which say nothing that the PTX does not. */
EXPORT void __cudaRegisterFunction(void **handle, const char *host_function, char *device_function,
                                   const char *name)
{
    (void)device_function;
    add_entry(handle, (entry){.host_address = host_function, .name = name, .is_kernel = true});
}

EXPORT void __cudaRegisterVar(void **handle, char *shadow, char *device_address, const char *name)
{
    (void)device_address;
    add_entry(handle, (entry){.host_address = shadow, .name = name});
}

EXPORT void __cudaRegisterManagedVar(void **handle, void **pointer, char *device_address,
                                     const char *name)
{
    (void)device_address;
    add_entry(handle, (entry){.host_address = pointer, .name = name, .managed_pointer = pointer});
}

/* From now on the program names a managed variable by the address of its storage. */
static CUresult bind_managed(entry *e)
{
    CUdeviceptr address;
    size_t size_bytes;
    TRY(cuLibraryGetManaged(&address, &size_bytes, e->binary->library, e->name));
    forget(&entries_by_address, e->host_address, e);
    e->host_address = *e->managed_pointer = pointer_at(address);
    intmap_put(&entries_by_address, address, e);
    return CUDA_SUCCESS;
}

static CUresult binary_load(binary *b)
{
    if (b->library)
        return CUDA_SUCCESS;
    CUlibraryOption option = CU_LIBRARY_BINARY_IS_PRESERVED;
    void *value = pointer_at(true);
    TRY(cuLibraryLoadData(&b->library, b->wrapper, NULL, NULL, 0, &option, &value, 1));
    VEC_EACH (e, b->entries)
        if ((*e)->managed_pointer)
            TRY(bind_managed(*e));
    return CUDA_SUCCESS;
}

EXPORT char __cudaInitModule(void **handle)
{
    if (runtime_enter())
        return false;
    pthread_mutex_lock(&lock);
    CUresult result = binary_load((binary *)handle);
    pthread_mutex_unlock(&lock);
    return !runtime_result(result);
}

static CUresult entry_load(entry *e)
{
    TRY(binary_load(e->binary));
    if (e->is_kernel && !e->kernel) {
        TRY(cuLibraryGetKernel(&e->kernel, e->binary->library, e->name));
        intmap_put(&entries_by_kernel, address_of(e->kernel), e);
    }
    return CUDA_SUCCESS;
}

/* Yields NULL for an address that was not registered. */
static cudaError_t find_loaded(const void *host_address, const entry **out)
{
    TRY(runtime_enter());
    pthread_mutex_lock(&lock);
    entry *e = intmap_get(&entries_by_address, address_of(host_address));
    CUresult result = e ? entry_load(e) : CUDA_SUCCESS;
    pthread_mutex_unlock(&lock);
    *out = e;
    return runtime_result(result);
}

cudaError_t registry_kernel(const void *function, CUkernel *out)
{
    const entry *e;
    const char *name;
    REQUIRE(out);
    TRY(find_loaded(function, &e));
    *out = e ? e->kernel : (CUkernel)function;
    REQUIRE_OR(*out && (e || !cuKernelGetName(&name, *out)), cudaErrorInvalidDeviceFunction);
    return cudaSuccess;
}

cudaError_t registry_function(const void *function, CUfunction *out)
{
    CUkernel kernel;
    TRY(registry_kernel(function, &kernel));
    return runtime_result(cuKernelGetFunction(out, kernel));
}

const void *registry_host_address(CUkernel kernel)
{
    pthread_mutex_lock(&lock);
    const entry *e = intmap_get(&entries_by_kernel, address_of(kernel));
    pthread_mutex_unlock(&lock);
    return e ? e->host_address : kernel;
}

static cudaError_t find_variable(const void *symbol, CUdeviceptr *address, size_t *size_bytes)
{
    const entry *e;
    TRY(find_loaded(symbol, &e));
    REQUIRE_OR(e && !e->is_kernel, cudaErrorInvalidSymbol);
    return runtime_result(cuLibraryGetGlobal(address, size_bytes, e->binary->library, e->name));
}

/* A range that starts inside the variable is left to the driver to judge. */
cudaError_t registry_variable_range(const void *symbol, size_t offset_bytes, size_t size_bytes,
                                    void **out)
{
    CUdeviceptr address;
    size_t variable_bytes;
    TRY(find_variable(symbol, &address, &variable_bytes));
    REQUIRE(offset_bytes < variable_bytes || !size_bytes);
    *out = pointer_at(address + offset_bytes);
    return cudaSuccess;
}

cudaError_t cudaGetSymbolAddress(void **address, const void *symbol)
{
    REQUIRE(address);
    return registry_variable_range(symbol, 0, 0, address);
}

cudaError_t cudaGetSymbolSize(size_t *size_bytes, const void *symbol)
{
    CUdeviceptr address;
    REQUIRE(size_bytes);
    return find_variable(symbol, &address, size_bytes);
}
