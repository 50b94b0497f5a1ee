/* Tells source files' languages, and reads compilation databases. */
#include "front/source.h"

#include "base/file.h"
#include "base/map.h"

#include <jansson.h>

source_language source_language_of(const char *path, const nvcc_args *args)
{
    const char *suffix = strrchr(path, '.');
    if (!suffix)
        suffix = "";
    bool is_cxx = text_is(suffix, ".cpp") || text_is(suffix, ".cc") || text_is(suffix, ".cxx") ||
                  text_is(suffix, ".C");
    bool is_c = text_is(suffix, ".c"), is_header = text_is(suffix, ".cuh");
    if (text_is(suffix, ".cu") || (args->all_cuda && (is_c || is_cxx || is_header)))
        return LANGUAGE_CUDA;
    if (is_cxx)
        return LANGUAGE_CXX;
    return is_c ? LANGUAGE_C : LANGUAGE_NONE;
}

const char *source_architecture(const source_file *s)
{
    return s->args.arch ? s->args.arch : "sm_90";
}

static const char *copy_string(arena *mem, const json_t *value)
{
    const char *text = json_string_value(value);
    return text ? arena_strndup(mem, text, strlen(text)) : NULL;
}

static words entry_command(arena *mem, const json_t *entry)
{
    const char *command = json_string_value(json_object_get(entry, "command"));
    if (command)
        return words_split(mem, command);
    words all = {0};
    const json_t *list = json_object_get(entry, "arguments");
    for (size_t i = 0; json_is_string(json_array_get(list, i)); i++)
        VEC_PUSH(mem, all, copy_string(mem, json_array_get(list, i)));
    return all;
}

/* Kokkos compiles C++ files as CUDA through this script, which launchers such as ccache precede.
 * Its own launcher names the script always, and uses it for the files that depend on Kokkos. */
static bool is_wrapped_for_cuda(words command)
{
    bool is_wrapped = false, is_optional = false, depends = false, is_host_only = false;
    VEC_EACH (word, command) {
        is_wrapped |= **word != '-' && text_is(basename(*word), "nvcc_wrapper");
        is_optional |= text_is(basename(*word), "kokkos_launch_compiler");
        depends |= text_is(*word, "-DKOKKOS_DEPENDENCE");
        is_host_only |= text_is(*word, "--host-only");
    }
    return is_wrapped && !is_host_only && (depends || !is_optional);
}

static status add_entry(arena *mem, const json_t *entry, words extra, strmap *seen, sources *out,
                        diag *d)
{
    source_file s = {.path = copy_string(mem, json_object_get(entry, "file")),
                     .folder = copy_string(mem, json_object_get(entry, "directory"))};
    words command = entry_command(mem, entry);
    if (!s.path || !s.folder || !command.count)
        return DIAG(d, ST_BAD_INPUT, "it lacks its file, directory or command");
    if (s.path[0] != '/')
        s.path = arena_printf(mem, "%s/%s", s.folder, s.path);
    if (strmap_get(seen, str_of(s.path)))
        return ST_OK;
    words_append(mem, &command, extra);
    status st = nvcc_args_parse(mem, command, s.folder, &s.args, d);
    s.language = source_language_of(s.path, &s.args);
    if (s.language == LANGUAGE_CXX && is_wrapped_for_cuda(command))
        s.language = LANGUAGE_CUDA;
    if (st == ST_OK && s.language != LANGUAGE_NONE) {
        strmap_put(mem, seen, str_of(s.path), out);
        VEC_PUSH(mem, *out, s);
    }
    return st;
}

status sources_from_database(arena *mem, const char *path, words extra, sources *out, diag *d)
{
    str text;
    status st = file_read_text(mem, path, &text, d);
    if (st != ST_OK)
        return st;
    json_error_t error;
    json_t *root = json_loadb(text.at, text.length, 0, &error);
    if (!root)
        return DIAG(d, ST_BAD_INPUT, "%s:%d: %s", path, error.line, error.text);
    strmap seen = {0};
    VEC_EACH (earlier, *out)
        strmap_put(mem, &seen, str_of(earlier->path), out);
    st =
        json_is_array(root) ? ST_OK : DIAG(d, ST_BAD_INPUT, "%s: not a compilation database", path);
    for (size_t i = 0; st == ST_OK && i < json_array_size(root); i++)
        if ((st = add_entry(mem, json_array_get(root, i), extra, &seen, out, d)) != ST_OK)
            diag_set(d, "%s: entry %zu: %s", path, i + 1, d->message);
    json_decref(root);
    return st;
}
