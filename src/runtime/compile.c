/* A cached file is named by a hash of all that shapes it, and starts with a hash of the rest. So a
 * file that is stale, cut short or corrupt only costs the time to compile again. */
#include "runtime/compile.h"

#include "base/file.h"

#define XXH_INLINE_ALL
#include <inttypes.h>
#include <xxhash.h>

enum { LOG_BYTES = 2048, FULL_OPTIMISATION = 4 };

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

static const char *cache_path(arena *mem, const context *c, compile_job job)
{
    struct {
        int driver_version, sm, optimise;
        char device_name[64];
    } target = {0, (int)c->sm, job.optimise};
    DRIVER(cuDriverGetVersion)(&target.driver_version);
    DRIVER(cuDeviceGetName)(target.device_name, sizeof target.device_name, c->device);
    uint64_t seed = XXH3_64bits(&target, sizeof target);
    seed = XXH3_64bits_withSeed(job.library.at, job.library.length, seed);
    XXH128_hash_t key = XXH3_128bits_withSeed(job.text.at, job.text.length, seed);
    return arena_printf(mem, "%s/%016" PRIx64 "%016" PRIx64 ".twin", settings()->cache_folder,
                        key.high64, key.low64);
}

static bool load_cached(arena *mem, const char *path, CUmodule *out)
{
    str file;
    diag ignored;
    XXH128_hash_t stored;
    if (file_read(mem, path, &file, &ignored) != ST_OK || file.length <= sizeof stored)
        return false;
    memcpy(&stored, file.at, sizeof stored);
    const char *code = file.at + sizeof stored;
    return XXH128_isEqual(stored, XXH3_128bits(code, file.length - sizeof stored)) &&
           DRIVER(cuModuleLoadData)(out, code) == CUDA_SUCCESS;
}

static void store(const char *path, str code)
{
    XXH128_hash_t hash = XXH3_128bits(code.at, code.length);
    strbuf file = {0};
    diag ignored;
    strbuf_add(&file, (str){(const char *)&hash, sizeof hash});
    strbuf_add(&file, code);
    file_replace(path, (str){file.at, file.length}, &ignored);
    strbuf_free(&file);
}

/* The linker is the one documented way to get at the machine code. */
static bool link_and_store(compile_job job, const char *path, CUmodule *out)
{
    jit_options options;
    CUlinkState link;
    void *code;
    size_t size_bytes;
    set_options(&options, job);
    if (DRIVER(cuLinkCreate_v2)(COUNT_OF(options.names), options.names, options.values, &link))
        return false;
    bool is_loaded =
        !DRIVER(cuLinkAddData_v2)(link, CU_JIT_INPUT_PTX, (void *)job.text.at, job.text.length + 1,
                                  "twin", 0, NULL, NULL) &&
        (!job.library.length ||
         !DRIVER(cuLinkAddData_v2)(link, CU_JIT_INPUT_FATBINARY, (void *)job.library.at,
                                   job.library.length, "library", 0, NULL, NULL)) &&
        !DRIVER(cuLinkComplete)(link, &code, &size_bytes) && !DRIVER(cuModuleLoadData)(out, code);
    if (is_loaded && path)
        store(path, (str){code, size_bytes});
    DRIVER(cuLinkDestroy)(link);
    return is_loaded;
}

status compile_and_load(const context *c, compile_job job, CUmodule *out, diag *d)
{
    if (*settings()->cache_folder) {
        arena *mem = arena_create();
        const char *path = cache_path(mem, c, job);
        bool is_loaded = load_cached(mem, path, out) || link_and_store(job, path, out);
        arena_destroy(mem);
        if (is_loaded)
            return ST_OK;
    }
    if (job.library.length)
        return link_and_store(job, NULL, out)
                   ? ST_OK
                   : DIAG(d, ST_SYSTEM, "its checked copy did not link with the device runtime");
    jit_options options;
    set_options(&options, job);
    CUresult result = DRIVER(cuModuleLoadDataEx)(out, job.text.at, COUNT_OF(options.names),
                                                 options.names, options.values);
    if (result == CUDA_SUCCESS)
        return ST_OK;
    return DIAG(d, ST_SYSTEM, "its checked copy did not compile (%s) %.*s",
                driver_error_name(result), (int)strcspn(options.log, "\n"), options.log);
}
