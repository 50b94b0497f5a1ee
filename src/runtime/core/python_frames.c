/* Frameworks release the interpreter's lock before they allocate or launch, and taking it back
 * under their own locks could deadlock. So we read CPython's structures directly. A thread's own
 * frames do not change while it is in a call to us. */
#include "runtime/core/python_frames.h"

#include "channel/channel.h"

#include <stdlib.h>
#include <string.h>

FROM_PYTHON const char *Py_GetVersion(void);
FROM_PYTHON const void *PyGILState_GetThisThreadState(void);
FROM_PYTHON int PyCode_Addr2Line(const void *code, int offset_bytes);
FROM_PYTHON int Py_IsFinalizing(void);
FROM_PYTHON int _Py_IsFinalizing(void); /* its name before 3.13 */
FROM_PYTHON extern const char PyCode_Type;

enum { NO = -1, OBJECT_TYPE = 8, TEXT_LENGTH = 16, TEXT_STATE = 32, FIRST_FOREIGN_OWNER = 3 };
#define HASH_FACTOR 0x9E3779B97F4A7C15ULL

/* Offsets in the structures of a 64-bit build. */
typedef struct {
    int minor;
    int thread_cframe, current_frame; /* the latter lies in the cframe, if there is one */
    int frame_previous, frame_code, frame_position, frame_owner, frame_locals;
    int code_instructions; /* if NO, the position is a count of `step_bytes` */
    int step_bytes;
    int code_file, code_name, code_first_line;
    int ascii_text, other_text;
} python_layout;

static const python_layout layouts[] = {
    {8, NO, 24, 24, 32, 104, NO, NO, NO, 1, 104, 112, 40, 48, 72},
    {9, NO, 24, 24, 32, 104, NO, NO, NO, 1, 104, 112, 40, 48, 72},
    {10, NO, 24, 24, 32, 96, NO, NO, NO, 2, 104, 112, 40, 48, 72},
    {11, 56, 8, 48, 32, 56, 69, 24, 184, 0, 112, 120, 72, 48, 72},
    {12, 56, 0, 8, 0, 56, 70, 40, 192, 0, 112, 120, 68, 40, 56},
    {13, NO, 72, 8, 0, 56, 70, 40, 200, 0, 112, 120, 68, 40, 56},
    {14, NO, 72, 8, 0, 56, 74, 40, 208, 0, 112, 120, 68, 40, 56},
};

static const python_layout *layout;

bool python_is_present(void)
{
    return Py_GetVersion;
}

__attribute__((constructor)) static void choose_layout(void)
{
    const char *version = python_is_present() ? Py_GetVersion() : "";
    if (strncmp(version, "3.", 2) != 0 || strstr(version, "free-threading") || !&PyCode_Type)
        return;
    long minor = strtol(version + 2, NULL, 10);
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (layouts[i].minor == minor)
            layout = &layouts[i];
}

static const char *pointer_at(const void *structure, int offset)
{
    return *(const char *const *)((const char *)structure + offset);
}

static int int_at(const void *structure, int offset)
{
    return *(const int *)((const char *)structure + offset);
}

/* While the interpreter ends, it frees the frames of threads that still run. */
static const char *innermost_frame(void)
{
    bool is_ending = Py_IsFinalizing ? Py_IsFinalizing() : _Py_IsFinalizing && _Py_IsFinalizing();
    const char *holder = is_ending ? NULL : PyGILState_GetThisThreadState();
    if (holder && layout->thread_cframe != NO)
        holder = pointer_at(holder, layout->thread_cframe);
    return holder ? pointer_at(holder, layout->current_frame) : NULL;
}

static bool is_interpreters_own(const python_layout *l, const char *at)
{
    return l->frame_owner != NO && at[l->frame_owner] >= FIRST_FOREIGN_OWNER;
}

/* NULL if it runs none. */
static const char *code_of(const python_layout *l, const char *at)
{
    if (is_interpreters_own(l, at))
        return NULL;
    const char *code = pointer_at(at, l->frame_code);
    code -= (uintptr_t)code % sizeof(void *); /* from 3.14, a tag */
    return code && pointer_at(code, OBJECT_TYPE) == &PyCode_Type ? code : NULL;
}

static int position_of(const python_layout *l, const char *at, const char *code)
{
    if (l->code_instructions == NO)
        return int_at(at, l->frame_position) * l->step_bytes;
    return (int)(pointer_at(at, l->frame_position) - code - l->code_instructions);
}

static void tell_of_unknown_version(void)
{
    static atomic_flag has_told = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&has_told))
        channel_send_note("reports name no Python lines: that takes CPython 3.%d to 3.%d, with the "
                          "global lock",
                          layouts[0].minor, layouts[COUNT_OF(layouts) - 1].minor);
}

/* Its code is NULL if the frame runs none. A new code object can have the address of an old one. */
static python_call call_of(const python_layout *l, const char *at)
{
    const char *code = code_of(l, at);
    if (!code)
        return (python_call){0};
    python_call call = {code, position_of(l, at, code)};
    call.hash = (uintptr_t)code + ((uint64_t)call.offset_bytes << 44) +
                (uintptr_t)pointer_at(code, l->code_file) * HASH_FACTOR +
                ((uint64_t)int_at(code, l->code_first_line) << 28);
    return call;
}

/* Every tensor pays for this twice, and code objects have left the cache by then. So a function
 * that has called another is known by its instruction's address alone. The code of a module, a cell
 * or an exec, which has a mapping of locals, is too short-lived for that. */
uint64_t python_path_hash(void)
{
    if (!layout) {
        if (python_is_present())
            tell_of_unknown_version();
        return 0;
    }
    const python_layout l = *layout; /* a copy stays in registers */
    uint64_t hash = 0;
    size_t count = 0;
    for (const char *at = innermost_frame(); at && count < MAX_PYTHON_CALLS;
         at = pointer_at(at, l.frame_previous)) {
        if (is_interpreters_own(&l, at))
            continue;
        bool is_lasting = count++ && l.frame_locals != NO && !pointer_at(at, l.frame_locals);
        uint64_t own =
            is_lasting ? (uintptr_t)pointer_at(at, l.frame_position) : call_of(&l, at).hash;
        hash = (hash ^ hash >> 29 ^ own) * HASH_FACTOR;
    }
    return hash;
}

void python_read_path(python_path *out)
{
    out->count = 0;
    for (const char *at = layout ? innermost_frame() : NULL; at && out->count < MAX_PYTHON_CALLS;
         at = pointer_at(at, layout->frame_previous)) {
        python_call call = call_of(layout, at);
        if (call.code)
            out->calls[out->count++] = call;
    }
}

static char *put_utf8(char *to, uint32_t c)
{
    /* Bytes of a file's name that were not UTF-8 are kept as U+DC80 to U+DCFF. */
    if (c < 0x80 || (c >= 0xDC80 && c <= 0xDCFF)) {
        *to = (char)c;
        return to + 1;
    }
    int following = c < 0x800 ? 1 : c < 0x10000 ? 2 : 3;
    *to++ = (char)(0xFF80 >> following | c >> 6 * following);
    while (following--)
        *to++ = (char)(0x80 | (c >> 6 * following & 0x3F));
    return to;
}

/* The state of a string: 2 bits, 3 for the width of a character, then "compact" and "ASCII". */
static const char *text_of(arena *mem, const char *string)
{
    unsigned state = int_at(string, TEXT_STATE), width_bytes = state >> 2 & 7;
    if (!(state & 32))
        return "?";
    size_t length = *(const size_t *)(string + TEXT_LENGTH);
    const char *from = string + (state & 64 ? layout->ascii_text : layout->other_text);
    char *text = arena_alloc(mem, (state & 64 ? 1 : 4) * length + 1), *to = text;
    for (size_t i = 0; i < length; i++) {
        uint32_t c = 0;
        memcpy(&c, from + i * width_bytes, width_bytes);
        to = put_utf8(to, c);
    }
    return text;
}

frame python_describe(arena *mem, python_call call)
{
    int line = PyCode_Addr2Line(call.code, call.offset_bytes);
    return (frame){.function = text_of(mem, pointer_at(call.code, layout->code_name)),
                   .file = text_of(mem, pointer_at(call.code, layout->code_file)),
                   .line = MAX(line, 0)};
}
