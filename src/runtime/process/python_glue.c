/* Makes a Python interpreter run the code in src/frameworks, and lets that code add to the summary.
 */
#include "base/export.h"
#include "base/str.h"
#include "runtime/core/context.h"
#include "runtime/core/python_frames.h"

#include <dlfcn.h>
#include <stdlib.h>

/* Done here and not by the launcher, since scripts often set PYTHONPATH anew. The code that it
 * leads to takes the folder out again. */
__attribute__((constructor)) static void extend_python_path(void)
{
    Dl_info shim;
    char path[PATH_MAX];
    if (!python_is_present() || !channel_attach() || settings()->frameworks_off ||
        !dladdr(extend_python_path, &shim) || !realpath(shim.dli_fname, path) || strchr(path, ':'))
        return;
    const char *rest = getenv("PYTHONPATH");
    strbuf list = {0};
    strbuf_printf(&list, "%.*s/python", (int)(strrchr(path, '/') - path), path);
    bool is_there = rest && text_starts_with(rest, list.at);
    if (rest && *rest)
        strbuf_printf(&list, ":%s", rest);
    if (!is_there)
        setenv("PYTHONPATH", list.at, true);
    strbuf_free(&list);
}

EXPORT void warpsan_note_setting(const char *name, const char *value)
{
    channel_send_setting(name, value);
}

EXPORT void warpsan_note(const char *text)
{
    channel_send_note("%s", text);
}

EXPORT int warpsan_is_capturing(void)
{
    return any_stream_is_capturing();
}

EXPORT int warpsan_device_is_cpu(void)
{
    return device_is_cpu(0);
}
