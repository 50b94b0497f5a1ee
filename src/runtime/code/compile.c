/* Has the driver compile a twin, unless the cache holds the result. */
#include "runtime/code/compile.h"

#include "runtime/code/twin_cache.h"

#include <dlfcn.h>

enum { LOG_BYTES = 2048, FULL_OPTIMISATION = 4, DEFAULT_CACHE_BYTES = 1 << 30 };

typedef struct {
    char log[LOG_BYTES];
    CUjit_option names[4];
    void *values[4];
} jit_options;

static void *option_value(uintptr_t number)
{
    return (void *)number; /* NOLINT(performance-no-int-to-ptr) */
}

static void set_options(jit_options *o, compile_job job)
{
    *o = (jit_options){.names = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
                                 CU_JIT_OPTIMIZATION_LEVEL, CU_JIT_MAX_REGISTERS},
                       .values = {o->log, option_value(LOG_BYTES - 1),
                                  option_value(job.optimise ? FULL_OPTIMISATION : 0),
                                  option_value(job.max_registers)}};
}

/* The driver's file is named for its release, of which cuDriverGetVersion tells only a part. */
static void add_compiler(twin_key *key)
{
    int version = 0;
    DRIVER(cuDriverGetVersion)(&version);
    twin_key_add(key, &version, sizeof version);
    Dl_info library;
    char path[PATH_MAX];
    if (dladdr((void *)DRIVER(cuLinkComplete), &library) && realpath(library.dli_fname, path))
        twin_key_add(key, basename(path), strlen(basename(path)));
}

/* The scheme, the proof and this version of warpsan all shape a twin through its text. */
static twin_key key_of(compile_job job)
{
    twin_key key = {0};
    char device_name[64] = "";
    DRIVER(cuDeviceGetName)(device_name, sizeof device_name, job.device);
    twin_key_add(&key, device_name, sizeof device_name);
    twin_key_add(&key, &job.sm, sizeof job.sm);
    add_compiler(&key);
    jit_options options;
    set_options(&options, job);
    options.values[0] = NULL; /* the log's address */
    twin_key_add(&key, options.names, sizeof options.names);
    twin_key_add(&key, options.values, sizeof options.values);
    twin_key_add(&key, job.library.at, job.library.length);
    twin_key_add(&key, job.text.at, job.text.length);
    return key;
}

/* PTX ISA, "Release Notes": CUDA 12.0 has 8.0 and 13.0 has 9.0, but 12.6 brought no new version. */
unsigned compile_newest_version(void)
{
    int driver = 0;
    DRIVER(cuDriverGetVersion)(&driver);
    unsigned major = driver / 1000, minor = driver % 1000 / 10;
    if (major == 12 && minor >= 6)
        minor--;
    return major < 12 ? 0 : 10 * (major - 4) + minor;
}

/* Each thread has its own view of the folder, as each process does. */
static twin_cache *open_cache(void)
{
    static _Thread_local twin_cache cache;
    cache.folder = settings()->cache_folder;
    cache.limit_bytes = settings()->cache_limit_bytes;
    if (!cache.limit_bytes)
        cache.limit_bytes = DEFAULT_CACHE_BYTES;
    return *cache.folder ? &cache : NULL;
}

/* The linker is the one documented way to get at the machine code. */
static str link_code(arena *mem, compile_job job)
{
    jit_options options;
    CUlinkState link;
    void *code;
    size_t size_bytes;
    set_options(&options, job);
    if (DRIVER(cuLinkCreate_v2)(COUNT_OF(options.names), options.names, options.values, &link))
        return (str){0};
    bool is_linked =
        !DRIVER(cuLinkAddData_v2)(link, CU_JIT_INPUT_PTX, (void *)job.text.at, job.text.length + 1,
                                  "twin", 0, NULL, NULL) &&
        (!job.library.length ||
         !DRIVER(cuLinkAddData_v2)(link, CU_JIT_INPUT_FATBINARY, (void *)job.library.at,
                                   job.library.length, "library", 0, NULL, NULL)) &&
        !DRIVER(cuLinkComplete)(link, &code, &size_bytes);
    str copy = is_linked ? (str){arena_strndup(mem, code, size_bytes), size_bytes} : (str){0};
    DRIVER(cuLinkDestroy)(link);
    return copy;
}

str compile_to_code(arena *mem, compile_job job)
{
    /* Code for the linker saves registers at every call, and if it makes any, runs its wgmma
     * instructions one at a time. The driver has a cache of its own for what it compiles whole. */
    bool is_better_whole =
        strstr(job.text.at, "wgmma.mma_async") || (job.has_hot_calls && !job.library.length);
    if (is_better_whole || !open_cache())
        return job.library.length ? link_code(mem, job) : (str){0};
    twin_key key = key_of(job);
    str code;
    if (!twin_cache_read(open_cache(), mem, key, &code) && (code = link_code(mem, job)).length)
        twin_cache_write(open_cache(), key, code);
    return code;
}

static bool load_another_way(compile_job job, CUmodule *out)
{
    compile_retry way = job.retry;
    job.retry = RETRY_NOT;
    job.optimise &= way != RETRY_UNOPTIMISED;
    arena *mem = arena_create();
    str code = way == RETRY_LINKED ? link_code(mem, job) : (str){0};
    bool is_loaded = compile_load(job, code, out, &(diag){0}) == ST_OK;
    arena_destroy(mem);
    return is_loaded;
}

status compile_load(compile_job job, str code, CUmodule *out, diag *d)
{
    if (code.length && DRIVER(cuModuleLoadData)(out, code.at) == CUDA_SUCCESS)
        return ST_OK;
    if (job.library.length)
        return DIAG(d, ST_SYSTEM, "its checked copy did not link with the device runtime");
    jit_options options;
    set_options(&options, job);
    CUresult result = DRIVER(cuModuleLoadDataEx)(out, job.text.at, COUNT_OF(options.names),
                                                 options.names, options.values);
    if (result == CUDA_SUCCESS || (job.retry && load_another_way(job, out)))
        return ST_OK;
    return DIAG(d, ST_SYSTEM, "its checked copy did not compile (%s) %.*s",
                driver_error_name(result), (int)strcspn(options.log, "\n"), options.log);
}
