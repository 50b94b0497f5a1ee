/* cuGetProcAddress: finds the revision of a function that a CUDA version means by its name. */
#include "base/str.h"
#include "cpu/driver/driver.h"

#include <stdio.h>

static const struct {
    const char *name;
    void *address;
} exports[] = {
#define FUNCTION(name, ...) {#name, (void *)(name)},
#define PER_THREAD FUNCTION
#include "driver_functions.def"
};

static const struct {
    const char *name;
    int cuda_version;
} revisions[] = {
#define REVISION(name, cuda_version) {#name, cuda_version},
#include "driver_revisions.def"
};

/* The first revision of cuName is exported as cuName, and the nth as cuName_vn. */
static void *find_export(const char *name, unsigned revision, const char *suffix)
{
    char symbol[128];
    if (revision > 1)
        snprintf(symbol, sizeof symbol, "%s_v%u%s", name, revision, suffix);
    else
        snprintf(symbol, sizeof symbol, "%s%s", name, suffix);
    for (size_t i = 0; i < COUNT_OF(exports); i++)
        if (text_is(exports[i].name, symbol))
            return exports[i].address;
    return NULL;
}

static void *find_per_thread_export(const char *name, unsigned revision)
{
    void *address = find_export(name, revision, "_ptsz");
    return address ? address : find_export(name, revision, "_ptds");
}

CUresult cuGetProcAddress_v2(const char *name, void **address, int cuda_version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *found)
{
    REQUIRE(name && address && flags <= CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    unsigned known = 0, revision = 0;
    for (size_t i = 0; i < COUNT_OF(revisions); i++) {
        if (text_is(revisions[i].name, name)) {
            known++;
            revision += revisions[i].cuda_version <= cuda_version;
        }
    }
    *address = NULL;
    if (revision && flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)
        *address = find_per_thread_export(name, revision);
    if (revision && !*address)
        *address = find_export(name, revision, "");
    OFFER(found, *address             ? CU_GET_PROC_ADDRESS_SUCCESS
                 : known && !revision ? CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT
                                      : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
    return CUDA_SUCCESS;
}

CUresult cuGetProcAddress(const char *name, void **address, int cuda_version, cuuint64_t flags)
{
    TRY(cuGetProcAddress_v2(name, address, cuda_version, flags, NULL));
    return *address ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}
