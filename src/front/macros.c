/* clang includes more headers than nvcc before the source, and they use ordinary words such as N
 * and size. So a macro is defined only after them, by the prelude, unless it is meant for them. */
#include "front/macros.h"

#include "base/file.h"

#include <ctype.h>

static const char per_thread_stream[] = "CUDA_API_PER_THREAD_DEFAULT_STREAM";

bool macros_is_option(const char *flag)
{
    return text_starts_with(flag, "-D") || text_starts_with(flag, "-U");
}

static str name_of(const char *definition)
{
    return (str){definition, strcspn(definition, "=(")};
}

static bool configures_headers(const char *definition)
{
    static const char *const prefixes[] = {"_", "NDEBUG", "CUDA", "CU_", "CURAND", "CCCL_", "cuda"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(definition, prefixes[i]))
            return true;
    return false;
}

/* nvcc reads -DA=1,B=2 as two definitions, and `\,` as a comma. */
static void split_option(arena *mem, const char *flag, words *out)
{
    char *piece = arena_printf(mem, "%s", flag), *end = piece + 2;
    int depth = 0;
    bool is_quoted = false;
    for (const char *at = flag + 2; *at; at++) {
        is_quoted ^= *at == '"';
        depth += (*at == '(') - (*at == ')');
        if (*at == ',' && !depth && !is_quoted && (isalpha((unsigned char)at[1]) || at[1] == '_')) {
            *end = '\0';
            VEC_PUSH(mem, *out, piece);
            piece = arena_printf(mem, "%s", flag);
            end = piece + 2;
        } else if (!text_starts_with(at, "\\,")) {
            *end++ = *at;
        } else {
            *end++ = *++at;
        }
    }
    *end = '\0';
    VEC_PUSH(mem, *out, piece);
}

static bool is_overridden(words options, size_t index)
{
    for (size_t later = index + 1; later < options.count; later++)
        if (str_equal(name_of(options.at[later] + 2), name_of(options.at[index] + 2)))
            return true;
    return false;
}

static words predefined_options(const toolchain *t, const source_file *s, code_side side)
{
    words options = {0};
    char *suffix;
    unsigned long arch = 10 * strtoul(source_architecture(s) + strlen("sm_"), &suffix, 10);
    const char *list = s->architecture_list;
    words_add(t->mem, &options,
              arena_printf(t->mem,
                           "-D__CUDACC_VER_MAJOR__=%1$u -D__CUDACC_VER_MINOR__=%2$u "
                           "-D__CUDACC_VER_BUILD__=%3$u -D__CUDA_API_VER_MAJOR__=%1$u "
                           "-D__CUDA_API_VER_MINOR__=%2$u -D__CUDA_ARCH_LIST__=%4$s "
                           "-D__NVCC_DIAG_PRAGMA_SUPPORT__ -D__CUDACC_DEVICE_ATOMIC_BUILTINS__",
                           t->version.major, t->version.minor, t->version.build,
                           list ? list : arena_printf(t->mem, "%lu", arch)));
    if (side == SIDE_DEVICE)
        VEC_PUSH(t->mem, options, "-DCUDA_DOUBLE_MATH_FUNCTIONS");
    if (side == SIDE_DEVICE && *suffix)
        VEC_PUSH(t->mem, options,
                 arena_printf(t->mem, "-D__CUDA_ARCH_FAMILY_SPECIFIC__=%lu", arch));
    if (side == SIDE_DEVICE && *suffix == 'a')
        VEC_PUSH(t->mem, options, arena_printf(t->mem, "-D__CUDA_ARCH_SPECIFIC__=%lu", arch));
    if (s->args.device_debug)
        VEC_PUSH(t->mem, options, "-D__CUDACC_DEBUG__");
    if (s->args.relocatable)
        VEC_PUSH(t->mem, options, "-D__CUDACC_RDC__");
    VEC_EACH (feature, s->args.features)
        VEC_PUSH(t->mem, options, arena_printf(t->mem, "-D%s", *feature));
    VEC_PUSH(t->mem, options, "-D__NVCC__");
    return options;
}

/* As under nvcc, a header's own definition of the name prevails. */
static void write_definition(const char *definition, strbuf *out)
{
    str head = {definition, strcspn(definition, "=")};
    const char *value = definition[head.length] ? definition + head.length + 1 : "1";
    strbuf_printf(out, "#ifndef %.*s\n#define %.*s %.*s \n\n#endif\n", STR_ARG(name_of(definition)),
                  STR_ARG(head), (int)strcspn(value, "\n"), value);
}

static bool must_wait(const char *option)
{
    const char *definition = option + 2;
    return option[1] == 'D' && (!configures_headers(definition) || text_is(definition, "__NVCC__"));
}

void macros_add(toolchain *t, const source_file *s, code_side side, words *command)
{
    words options = predefined_options(t, s, side);
    VEC_EACH (flag, s->args.language)
        if (macros_is_option(*flag))
            split_option(t->mem, *flag, &options);
    strbuf late = {0};
    for (size_t i = 0; i < options.count; i++) {
        const char *option = options.at[i];
        if (is_overridden(options, i))
            continue;
        if (must_wait(option))
            write_definition(option + 2, &late);
        else
            VEC_PUSH(t->mem, *command, option);
        /* The macro does not reach the calls that clang makes for <<<>>>. */
        if (option[1] == 'D' && str_is(name_of(option + 2), per_thread_stream))
            VEC_PUSH(t->mem, *command, "-Xclang=-fgpu-default-stream=per-thread");
    }
    const char *header = toolchain_temporary(t, ".h");
    diag ignored; /* the header that stays in place then stops the compilation */
    if (file_replace(header, (str){late.at, late.length}, &ignored) == ST_OK) {
        VEC_PUSH(t->mem, *command, "-Xclang=-remap-file");
        VEC_PUSH(t->mem, *command,
                 arena_printf(t->mem, "-Xclang=%s/include/crt/warpsan_macros.h;%s", t->own_folder,
                              header));
    }
    strbuf_free(&late);
}
