/* Matches functions of the PTX with the copies that the assembler made of them. */
#include "runtime/code/modules.h"

#include "image/frame_sizes.h"

enum { RETURN_ADDRESS_BYTES = 8 };

static void note_least(arena *mem, strmap *sizes, str name, uint32_t size_bytes)
{
    uint32_t *known = strmap_get(sizes, name);
    if (known)
        *known = MIN(*known, size_bytes);
    else
        strmap_put(mem, sizes, str_of(arena_strndup(mem, name.at, name.length)),
                   arena_copy(mem, &size_bytes, sizeof size_bytes));
}

/* "function" for "$kernel$function", and for the clone "function$1". */
static str name_in_ptx(const char *symbol)
{
    const char *mark = strrchr(symbol, '$');
    if (!mark)
        return str_of(symbol);
    return *symbol == '$' ? str_of(mark + 1) : (str){symbol, mark - symbol};
}

static void read_sizes(module_code *code)
{
    arena *scratch = arena_create(), *mem = code->module->mem;
    elf_file file;
    diag ignored;
    str bytes = image_cubin_for_device(scratch, &code->module->image, code->sm);
    frame_sizes all = {0};
    if (elf_has_magic(bytes) && elf_open(scratch, bytes, &file, &ignored) == ST_OK)
        all = cubin_frame_sizes(scratch, &file);
    VEC_EACH (f, all) {
        note_least(mem, &code->frame_sizes, str_of(f->symbol), f->size_bytes);
        note_least(mem, &code->frame_sizes, name_in_ptx(f->symbol), f->size_bytes);
    }
    code->has_read_frames = true;
    arena_destroy(scratch);
}

/* Without machine code we know of a function's arrays, and that one which calls itself has to keep
 * its return address. */
static uint32_t least_frame_bytes(const ptx_function *f)
{
    uint64_t size_bytes = 0;
    VEC_EACH (v, f->variables)
        size_bytes += (*v)->space == SPACE_LOCAL ? ptx_symbol_size(*v) : 0;
    PTX_EACH_INSTR (instr, f)
        if (ptx_opcode(instr) == OP_CALL && instr->operands[CALL_CALLEE].symbol == f->symbol)
            return (uint32_t)MIN(size_bytes + RETURN_ADDRESS_BYTES, INT32_MAX);
    return 0;
}

uint32_t native_frame_bytes(module_code *code, const char *kernel_name, const ptx_function *f)
{
    if (!code->has_read_frames)
        read_sizes(code);
    if (!code->frame_sizes.count)
        return least_frame_bytes(f);
    strbuf own = {0};
    strbuf_printf(&own, "$%s$%s", kernel_name ? kernel_name : "", f->symbol->name);
    const uint32_t *size_bytes = strmap_get(&code->frame_sizes, str_of(own.at));
    strbuf_free(&own);
    if (!size_bytes)
        size_bytes = strmap_get(&code->frame_sizes, str_of(f->symbol->name));
    return size_bytes ? *size_bytes : 0;
}
