/* Asks NVRTC and nvJitLink for line information. A cubin then carries the PTX that it came from,
 * also through the program's own cache. A caller that looks these functions up in a handle of their
 * library is not reached. */
#include "base/export.h"
#include "base/memory.h"
#include "base/str.h"
#include "runtime/core/driver.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>

enum { INTERNAL_ERROR = 11, JIT_LINK_INTERNAL_ERROR = 6 };

static bool is_ours(const void *function)
{
    Dl_info own, other;
    return dladdr(is_ours, &own) && dladdr(function, &other) && own.dli_fbase == other.dli_fbase;
}

static void *find_from(const char *library, const char *name)
{
    void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    void *found = handle ? dlsym(handle, name) : NULL;
    if (handle)
        dlclose(handle);
    return found && !is_ours(found) ? found : NULL;
}

typedef struct {
    const char *prefix;
    char path[PATH_MAX];
} library_search;

static int match_library(struct dl_phdr_info *library, size_t size, void *context)
{
    (void)size;
    library_search *search = context;
    if (!strstr(library->dlpi_name, search->prefix))
        return 0;
    strncpy(search->path, library->dlpi_name, sizeof search->path - 1);
    return 1;
}

/* A process may hold two versions, so the caller's own dependencies come first. */
static void *find_real(const char *name, const char *library, const void *caller)
{
    Dl_info module;
    library_search search = {library};
    void *found = dladdr(caller, &module) ? find_from(module.dli_fname, name) : NULL;
    found = found ? found : dlsym(RTLD_NEXT, name);
    if (!found && dl_iterate_phdr(match_library, &search))
        found = find_from(search.path, name);
    dlerror();
    return found;
}

static bool settles_lines(const char *option)
{
    static const char *const known[] = {"lineinfo", "generate-line-info", "G", "g", "device-debug"};
    for (size_t i = 0; option && i < COUNT_OF(known); i++)
        if (text_is(option + strspn(option, "-"), known[i]))
            return true;
    return false;
}

/* A longer list, for the caller to free; or NULL to keep the program's. */
static const char **with_lines(const char *tool, size_t count, const char *const *options)
{
    if (settings()->frameworks_off || (count && !options))
        return NULL;
    for (size_t i = 0; i < count; i++)
        if (settles_lines(options[i]))
            return NULL;
    const char **longer = heap_alloc((count + 1) * sizeof *longer);
    for (size_t i = 0; i < count; i++)
        longer[i] = options[i];
    longer[count] = "-lineinfo";
    channel_send_setting(tool, "-lineinfo");
    return longer;
}

EXPORT int nvrtcCompileProgram(void *program, int count, const char *const *options)
{
    __typeof__(nvrtcCompileProgram) *real =
        find_real(__func__, "/libnvrtc.", __builtin_return_address(0));
    const char **longer = count < 0 ? NULL : with_lines("NVRTC options", count, options);
    int result = real ? real(program, count + !!longer, longer ? longer : options) : INTERNAL_ERROR;
    free(longer);
    return result;
}

static int create_linker(const char *name, const void *caller, void *handle, uint32_t count,
                         const char **options)
{
    int (*real)(void *, uint32_t, const char **) = find_real(name, "/libnvJitLink.", caller);
    const char **longer = with_lines("nvJitLink options", count, options);
    int result =
        real ? real(handle, count + !!longer, longer ? longer : options) : JIT_LINK_INTERNAL_ERROR;
    free(longer);
    return result;
}

/* Each toolkit's header calls the function by a name of its own. */
#define LINKER_HOOK(version)                                                                   \
    EXPORT int __nvJitLinkCreate_##version(void *handle, uint32_t count, const char **options) \
    {                                                                                          \
        return create_linker(__func__, __builtin_return_address(0), handle, count, options);   \
    }

LINKER_HOOK(12_0)
LINKER_HOOK(12_1)
LINKER_HOOK(12_2)
LINKER_HOOK(12_3)
LINKER_HOOK(12_4)
LINKER_HOOK(12_5)
LINKER_HOOK(12_6)
LINKER_HOOK(12_7)
LINKER_HOOK(12_8)
LINKER_HOOK(12_9)
LINKER_HOOK(13_0)
LINKER_HOOK(13_1)
LINKER_HOOK(13_2)
LINKER_HOOK(13_3)
LINKER_HOOK(13_4)
LINKER_HOOK(13_5)
