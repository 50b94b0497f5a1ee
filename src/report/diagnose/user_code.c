/* Tells the user's frames from those of the toolchain, the CUDA runtime and warpsan. */
#include "report/diagnose/user_code.h"

#include "base/file.h"
#include "base/vec.h"
#include "report/diagnose/demangle.h"

#include <ctype.h>
#include <limits.h>
#include <unistd.h>

typedef VEC(frame) frame_list;

/* clang-format off */
static const char *const foreign_modules[] = {
    "libcublas", "libcudnn", "libcufft", "libcurand",
    "libcusolver", "libcusparse", "libnccl", "libc.", "libc-", "libpthread", "ld-linux",
    "libstdc++", "libc++", "libgomp", "libffi", "libtorch_", "libc10", "libkokkos", "libgtest",
    "libCatch2", NULL,
};
static const char *const own_modules[] = {"libwarpsan", "libcuda.", "libcudart.", NULL};
static const char *const stub_names[] = {"__device_stub_", "__wrapper__device_stub_", NULL};
/* For code without lines, where no path says whose it is. */
static const char *const foreign_names[] = {
    "libcudart_static_", "__cuda", "cudart::", "thrust::", "cub::", "cuda::", "std::",
    "__gnu_cxx::", "_start", "Kokkos::", "RAJA::", "testing::", "Catch::", NULL,
};
/* clang-format on */

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    while (*prefixes && !text_starts_with(text, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

/* A launch with <<< >>> calls __cudaLaunchKernel. */
static const char *public_name(arena *mem, const frame *f)
{
    const char *name = f->function ? demangle_qualified(mem, f->function) : "";
    return text_starts_with(name, "__cudaLaunch") ? name + strlen("__") : name;
}

/* The runtime's entry points have C linkage; its header wraps some of them in static templates. */
static bool is_runtime_call(arena *mem, const frame *f)
{
    const char *name = public_name(mem, f);
    if (!text_starts_with(name, "cuda") || !isupper((unsigned char)name[strlen("cuda")]))
        return false;
    if (text_starts_with(basename(f->module), "libcudart."))
        return true;
    if (f->file)
        return path_is_toolchain(f->file);
    return !text_starts_with(f->function, "_Z") || strchr(demangle(mem, f->function), '<');
}

static bool is_foreign(arena *mem, const frame *f)
{
    if (starts_with_any(basename(f->module), own_modules) ||
        starts_with_any(basename(f->module), foreign_modules))
        return true;
    if (f->function && starts_with_any(demangle_bare(mem, f->function), stub_names))
        return true;
    if (f->file)
        return path_is_library(f->file);
    return f->function && (is_runtime_call(mem, f) ||
                           starts_with_any(demangle_qualified(mem, f->function), foreign_names));
}

/* nvcc gives a kernel a host function of the same name, placed at the kernel's own lines. DWARF
 * has only the bare name of one that is static. */
static bool stands_for_kernel(arena *mem, const frame *f, const char *kernel)
{
    if (!kernel || !f->function)
        return false;
    if (text_starts_with(f->function, "_Z")) {
        const char *symbol = arena_strndup(mem, f->function, strcspn(f->function, "."));
        return text_is(demangle(mem, symbol), demangle(mem, kernel));
    }
    return text_is(demangle_bare(mem, f->function), demangle_bare(mem, kernel));
}

/* Relative to the working folder, if it lies there. */
static const char *short_path(arena *mem, const char *path)
{
    char real[PATH_MAX], here[PATH_MAX];
    if (!realpath(path, real) || !getcwd(here, sizeof here))
        return path;
    bool is_here = text_starts_with(real, here) && real[strlen(here)] == '/';
    return arena_printf(mem, "%s", is_here ? real + strlen(here) + 1 : real);
}

/* Whether a file came with Python, one of its packages, or warpsan. */
static bool is_installed(const char *path)
{
    return strstr(path, "/lib/python3") || strstr(path, "/lib64/python3") ||
           strstr(path, "/lib/warpsan/python/") || strstr(path, "/site-packages/") ||
           strstr(path, "/dist-packages/") || text_starts_with(path, "<frozen ");
}

/* Code that a framework wrote, such as the wrappers of torch.compile and the graphs of torch.fx. */
static bool is_generated(const char *path)
{
    return strstr(path, "/torchinductor_") || text_starts_with(path, "<eval_with_key>");
}

static bool is_python_itself(const char *module)
{
    return text_starts_with(basename(module), "python") ||
           text_starts_with(basename(module), "libpython");
}

/* Where a stack has a Python line to give, native frames count only if they have a line of the
 * user's too, as those of an extension built with -g do. */
static bool yields_to_python(const frame *f)
{
    return !f->file || is_installed(f->module) || is_installed(f->file) ||
           is_python_itself(f->module) || strstr(f->module, "/__triton_launcher.");
}

static frame_list native_frames(arena *mem, frames stack, const char *kernel, bool has_python)
{
    frame_list kept = {0};
    for (size_t i = 0; i < stack.count && stack.at[i].module; i++) {
        frame f = stack.at[i];
        if (is_foreign(mem, &f))
            continue;
        bool is_stub = stands_for_kernel(mem, &f, kernel);
        kernel = NULL;
        if (is_stub || (has_python && yields_to_python(&f)))
            continue;
        f.function = f.function ? demangle_qualified(mem, f.function) : NULL;
        f.file = f.file && f.line ? short_path(mem, f.file) : NULL;
        VEC_PUSH(mem, kept, f);
        if (f.function && text_is(f.function, "main"))
            break;
    }
    return kept;
}

static void add_python_frames(arena *mem, frames stack, bool only_users, frame_list *kept)
{
    for (size_t i = 0; i < stack.count; i++) {
        frame f = stack.at[i];
        if (f.module || (only_users && (is_installed(f.file) || is_generated(f.file))))
            continue;
        f.file = short_path(mem, f.file);
        VEC_PUSH(mem, *kept, f);
    }
}

/* What starts a worker or a tool: code given with -c, or a script such as bin/pytest. */
static bool is_launcher(const frame *f)
{
    return !f->module &&
           (*f->file == '<' || (strstr(f->file, "bin/") && !strchr(basename(f->file), '.')));
}

frames user_host_frames(arena *mem, frames stack, const char *kernel)
{
    bool has_python = stack.count && !stack.at[stack.count - 1].module;
    frame_list kept = native_frames(mem, stack, kernel, has_python);
    add_python_frames(mem, stack, true, &kept);
    if (!kept.count) /* the program itself is an installed package */
        add_python_frames(mem, stack, false, &kept);
    while (kept.count > 1 && !is_launcher(kept.at) && is_launcher(&VEC_LAST(kept)))
        kept.count--;
    return (frames){kept.at, kept.count};
}

frames user_device_frames(arena *mem, frames source)
{
    frame_list kept = {0};
    for (size_t i = 0; i < source.count; i++) {
        const frame *f = &source.at[i];
        if (f->file && f->line && !path_is_library(f->file))
            VEC_PUSH(mem, kept, (frame){.file = short_path(mem, f->file), .line = f->line});
    }
    return (frames){kept.at, kept.count};
}

const frame *user_library_frame(arena *mem, frames site)
{
    for (const frame *f = site.at; f && f < site.at + site.count; f++) {
        if (!f->file || !f->line || path_is_toolchain(f->file) ||
            (f->module && starts_with_any(basename(f->module), own_modules)))
            continue;
        frame shown = {.file = short_path(mem, f->file), .line = f->line};
        return path_is_library(f->file) ? arena_copy(mem, &shown, sizeof shown) : NULL;
    }
    return NULL;
}

const char *user_runtime_call(arena *mem, frames stack)
{
    const char *outermost = NULL;
    for (size_t i = 0; i < stack.count && stack.at[i].module && is_foreign(mem, &stack.at[i]); i++)
        if (is_runtime_call(mem, &stack.at[i]))
            outermost = public_name(mem, &stack.at[i]);
    /* Per-thread-stream forms end in _ptds or _ptsz, and a compiler's clones in a dotted suffix. */
    return outermost ? arena_strndup(mem, outermost, strcspn(outermost, "_.")) : NULL;
}
