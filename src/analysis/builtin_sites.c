/* A function without a body is trusted only as far as this file describes it. */
#include "analysis/builtin_sites.h"

#include "analysis/calls.h"
#include "analysis/program.h"

enum { INT_BYTES = 4 };

typedef struct {
    arena *mem;
    const roots *roots;
    site model;
    site_list *out;
} finder;

static ptx_operand *pointer_argument(const finder *f, int index)
{
    return passed_operand(f->model.instr, index, (byte_range){0, POINTER_BYTES});
}

static void add_site(const finder *f, site s, ptx_operand *base)
{
    s.address = ARENA_NEW(f->mem, ptx_operand);
    *s.address = (ptx_operand){.kind = OPND_ADDRESS, .count = 1, .items = base};
    s.align_bytes = 1;
    VEC_PUSH(f->mem, *f->out, s);
}

/* ---- Textures and surfaces ---- */

/* A handle has a root only if it is an argument, whose object the host looks up. */
static bool find_handle(const finder *f)
{
    site s = f->model;
    ptx_op op = ptx_opcode(s.instr);
    bool is_store = op == OP_SUST || op == OP_SURED;
    ptx_operand *where = &s.instr->operands[is_store ? 0 : 1];
    if (where->kind != OPND_ADDRESS || where->items[0].kind != OPND_REG || where->count > 2)
        return false; /* a reference, or a sampler of its own */
    const ssa_value *v = ssa_skip_moves(ssa_of(f->roots->ssa, where->items));
    uint32_t offset_bytes;
    if (ssa_definition(v) && argument_offset(f->roots->ssa, v->instr, v->lane, &offset_bytes))
        s.root = root_of_value(f->roots, v);
    s.extent = EXTENT_HANDLE;
    s.role = is_store ? ADDR_WRITE : ADDR_READ;
    s.space = SPACE_GLOBAL;
    s.width_bytes = 1;
    add_site(f, s, where->items);
    return true;
}

/* ---- printf ---- */

/* The text that a variable starts with, from an address in it; or NULL. */
static const char *initial_text(const finder *f, fixed_address at)
{
    const ptx_symbol *v = at.symbol;
    if (!v || !v->initial_bytes || at.offset_bytes < 0 ||
        (uint64_t)at.offset_bytes >= ptx_symbol_size(v))
        return NULL;
    size_t start = MIN((uint64_t)at.offset_bytes, v->initial_bytes);
    size_t length = strnlen((const char *)v->initial + start, v->initial_bytes - start);
    return start + length < ptx_symbol_size(v)
               ? arena_strndup(f->mem, (const char *)v->initial + start, length)
               : NULL;
}

/* Unlike a variable with a name of its own, a literal cannot lose its terminator. */
static bool is_literal(const finder *f, const ptx_operand *x)
{
    fixed_address at = fixed_address_of(f->roots->ssa, x);
    return initial_text(f, at) && strstr(at.symbol->name, "$str");
}

/* The operand that is stored last in these bytes of printf's buffer, and that store. */
static ptx_operand *find_stored(const finder *f, fixed_address buffer, byte_range bytes,
                                ptx_instr **store)
{
    bytes.offset_bytes += buffer.offset_bytes;
    for (ptx_instr *at = f->model.instr; (at = preparation_before(at));) {
        if (ptx_opcode(at) != OP_ST)
            continue;
        fixed_address to = fixed_address_of(f->roots->ssa, at->operands->items);
        int64_t start_bytes = to.offset_bytes + at->operands->value;
        if (to.symbol == buffer.symbol && store_overlaps(at, start_bytes, bytes))
            return stored_operand(*store = at, start_bytes, bytes);
    }
    return NULL;
}

/* conversion = "%" flags [ width | "*" ] [ "." ( precision | "*" ) ] [ length ] letter */
typedef struct {
    char letter;
    bool has_length;
    int64_t precision;                      /* or -1 */
    int64_t precision_offset, value_offset; /* in the buffer; the first is -1 without a "*" */
} conversion;

static int64_t take_bytes(int64_t *used_bytes, int64_t size_bytes)
{
    *used_bytes = ALIGN_UP(*used_bytes, size_bytes) + size_bytes;
    return *used_bytes - size_bytes;
}

static conversion read_conversion(const char **text, int64_t *used_bytes)
{
    conversion c = {.precision = -1, .precision_offset = -1};
    const char *at = *text + strspn(*text, "#0- +123456789");
    if (*at == '*') {
        take_bytes(used_bytes, INT_BYTES);
        at++;
    }
    if (at[0] == '.' && at[1] == '*')
        c.precision_offset = take_bytes(used_bytes, INT_BYTES);
    else if (at[0] == '.')
        c.precision = strtol(at + 1, NULL, 10);
    at += strspn(at, ".*0123456789h");
    c.has_length = strspn(at, "lLzjt") > 0;
    at += strspn(at, "lLzjt");
    c.letter = *at;
    if (c.letter != '%')
        c.value_offset = take_bytes(
            used_bytes, c.has_length || !strchr("cdiouxX", c.letter) ? POINTER_BYTES : INT_BYTES);
    *text = *at ? at + 1 : at;
    return c;
}

static bool find_string(const finder *f, fixed_address buffer, conversion c)
{
    site s = f->model;
    ptx_instr *unused;
    ptx_operand *text =
        find_stored(f, buffer, (byte_range){c.value_offset, POINTER_BYTES}, &s.instr);
    if (c.precision_offset >= 0)
        s.size = find_stored(f, buffer, (byte_range){c.precision_offset, INT_BYTES}, &unused);
    else if (c.precision >= 0)
        s.size = arena_copy(f->mem, &(ptx_operand){.kind = OPND_INT, .value = c.precision},
                            sizeof *s.size);
    if (!text || c.has_length || (c.precision_offset >= 0 && !s.size))
        return false;
    s.extent = EXTENT_STRING;
    s.role = ADDR_READ;
    s.root = root_of_operand(f->roots, text);
    if (!is_literal(f, text) && !(text->kind == OPND_INT && !text->value))
        add_site(f, s, text);
    return true;
}

/* Whether the argument points to at least so many bytes of the function's own frame. */
static bool is_in_frame(const finder *f, int index, int64_t size_bytes)
{
    const ptx_operand *pointer = pointer_argument(f, index);
    fixed_address at = fixed_address_of(f->roots->ssa, pointer);
    const root *r = at.symbol ? root_of_operand(f->roots, pointer) : NULL;
    return r && at.symbol->space == SPACE_LOCAL && at.offset_bytes >= (int64_t)r->offset_bytes &&
           (uint64_t)(at.offset_bytes + size_bytes) <= r->offset_bytes + r->size_bytes;
}

/* vprintf(format, buffer) */
static bool find_printed(const finder *f)
{
    const char *format = initial_text(f, fixed_address_of(f->roots->ssa, pointer_argument(f, 0)));
    fixed_address buffer = fixed_address_of(f->roots->ssa, pointer_argument(f, 1));
    int64_t used_bytes = 0;
    bool is_known = format;
    for (const char *at = format; is_known && (at = strchr(at, '%'));) {
        at++;
        conversion c = read_conversion(&at, &used_bytes);
        if (c.letter == 's')
            is_known = buffer.symbol && find_string(f, buffer, c);
        else
            is_known = c.letter && strchr("%cdiouxXpeEfFgGaA", c.letter);
    }
    return is_known && (!used_bytes || is_in_frame(f, 1, used_bytes));
}

/* ---- Other functions ---- */

/* Of the device runtime's functions, those that write at most one result, through argument 0. */
static bool is_harmless_in_runtime(const finder *f, const char *name)
{
    static const struct {
        const char *part; /* of the name */
        int result_bytes;
    } functions[] = {{"LaunchDevice"},
                     {"GetParameterBuffer"},
                     {"GetLastError"},
                     {"PeekAtLastError"},
                     {"GetErrorString"},
                     {"GetErrorName"},
                     {"EventRecord"},
                     {"EventDestroy"},
                     {"StreamWaitEvent"},
                     {"StreamDestroy"},
                     {"GetDevice", INT_BYTES},
                     {"DeviceGetAttribute", INT_BYTES},
                     {"RuntimeGetVersion", INT_BYTES},
                     {"DeviceGetLimit", POINTER_BYTES},
                     {"StreamCreateWithFlags", POINTER_BYTES},
                     {"EventCreateWithFlags", POINTER_BYTES},
                     {"Malloc", POINTER_BYTES}};
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (strstr(name, functions[i].part))
            return !functions[i].result_bytes || is_in_frame(f, 0, functions[i].result_bytes);
    return false;
}

/* A twin replaces malloc and free, and a failed assertion ends the context. */
static bool find_in_call(const finder *f)
{
    const char *name = external_callee(f->model.instr);
    if (!name || text_is(name, "malloc") || text_is(name, "free") ||
        text_is(name, "__assertfail") || text_is(name, "cudaGraphSetConditional"))
        return true;
    if (text_is(name, "vprintf"))
        return find_printed(f);
    return text_starts_with(name, "__cudaCDP") && is_harmless_in_runtime(f, name);
}

bool builtin_sites_find(arena *mem, const roots *r, site model, site_list *out)
{
    finder f = {.mem = mem, .roots = r, .model = model, .out = out};
    ptx_op op = ptx_opcode(model.instr);
    bool is_texture =
        op == OP_TEX || op == OP_TLD4 || op == OP_TXQ || is_surface_access(model.instr);
    if (op != OP_CALL && !is_texture)
        return false;
    if (!(is_texture ? find_handle(&f) : find_in_call(&f))) {
        model.extent = EXTENT_UNKNOWN;
        VEC_PUSH(mem, *out, model);
    }
    return true;
}
