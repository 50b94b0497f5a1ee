/* cuRAND's generators for the device. The library's own generators for the host give the same
 * numbers, so each is one of those, whose output is copied. */
#include "base/map.h"
#include "cpu/libraries/staging.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

enum { NOT_INITIALIZED = 101, LAUNCH_FAILURE = 201 };

typedef struct {
    CUstream stream;
} device_generator;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static intmap generators;

/* The program has loaded the library, perhaps privately. */
static void *find_in_library(const char *name)
{
    return dlsym(dlopen("libcurand.so.10", RTLD_LAZY), name);
}

#define LIBRARY(name) ((__typeof__(name) *)find_in_library(#name))

static device_generator *generator_of(const void *handle)
{
    pthread_mutex_lock(&lock);
    device_generator *g = intmap_get(&generators, (uintptr_t)handle);
    pthread_mutex_unlock(&lock);
    return g;
}

EXPORT int curandCreateGenerator(void **handle, int kind)
{
    int (*create)(void **, int) = find_in_library("curandCreateGeneratorHost");
    int error = create && staging_find_context() ? create(handle, kind) : NOT_INITIALIZED;
    pthread_mutex_lock(&lock);
    if (!error)
        intmap_put(&generators, (uintptr_t)*handle, heap_alloc(sizeof(device_generator)));
    pthread_mutex_unlock(&lock);
    return error;
}

EXPORT int curandDestroyGenerator(void *handle)
{
    pthread_mutex_lock(&lock);
    free(intmap_remove(&generators, (uintptr_t)handle));
    pthread_mutex_unlock(&lock);
    return LIBRARY(curandDestroyGenerator)(handle);
}

EXPORT int curandSetStream(void *handle, CUstream stream)
{
    device_generator *g = generator_of(handle);
    if (g)
        g->stream = stream;
    return g ? 0 : LIBRARY(curandSetStream)(handle, stream);
}

/* A distribution's parameters travel in the registers for reals, which pass through unchanged. */
static int generate(const char *name, size_t element_bytes, void *handle, void *out, size_t count,
                    double first, double second)
{
    int (*real)(void *, void *, size_t, double, double) = find_in_library(name);
    const device_generator *g = generator_of(handle);
    if (!g)
        return real(handle, out, count, first, second);
    staging s = staging_begin(staging_find_context(), g->stream);
    void *numbers = arena_alloc(s.mem, (count + 1) * element_bytes);
    int error = real(handle, numbers, count, first, second);
    if (!error)
        stage_bytes(&s, out, numbers, count * element_bytes);
    return staging_end(&s) ? LAUNCH_FAILURE : error;
}

#define GENERATOR(name, type)                                                           \
    EXPORT int name(void *handle, void *out, size_t count, double first, double second) \
    {                                                                                   \
        return generate(#name, sizeof(type), handle, out, count, first, second);        \
    }

GENERATOR(curandGenerate, uint32_t)
GENERATOR(curandGenerateLongLong, uint64_t)
GENERATOR(curandGenerateUniform, float)
GENERATOR(curandGenerateUniformDouble, double)
GENERATOR(curandGenerateNormal, float)
GENERATOR(curandGenerateNormalDouble, double)
GENERATOR(curandGenerateLogNormal, float)
GENERATOR(curandGenerateLogNormalDouble, double)
GENERATOR(curandGeneratePoisson, uint32_t)
