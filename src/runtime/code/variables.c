/* Makes objects of a module's variables, when a twin or the program first needs them. */
#include "runtime/code/twin.h"
#include "runtime/objects/objects.h"

bool module_find_variable(const module *m, const char *name, CUdeviceptr *address,
                          size_t *size_bytes)
{
    if (!m->is_library)
        return DRIVER(cuModuleGetGlobal_v2)(address, size_bytes, m->handle, name) == CUDA_SUCCESS;
    return DRIVER(cuLibraryGetGlobal)(address, size_bytes, m->handle, name) == CUDA_SUCCESS ||
           DRIVER(cuLibraryGetManaged)(address, size_bytes, m->handle, name) == CUDA_SUCCESS;
}

static bool is_constant(const module_code *code, const char *name)
{
    const ptx_symbol *declared = code->ptx ? ptx_module_find(code->ptx, name) : NULL;
    for (size_t i = 0; code->machine && i < code->machine->variables.count; i++)
        if (text_is(code->machine->variables.at[i]->name, name))
            return code->machine->variables.at[i]->kind == CUBIN_CONSTANT;
    return declared && declared->space == SPACE_CONST;
}

void module_record_variable(module *m, context *c, const char *name, CUdeviceptr address,
                            size_t size_bytes)
{
    const object *known = objects_find(address);
    if (!size_bytes || (known && known->state == STATE_LIVE))
        return;
    object_kind kind = OBJECT_GLOBAL;
    VEC_EACH (code, m->codes)
        kind = is_constant(*code, name) ? OBJECT_CONSTANT : kind;
    objects_add(&(object){address, size_bytes, address, address + size_bytes, kind, .context = c,
                          .name = intern_text(name), .storage = m});
}

static void record_by_name(module_code *code, context *c, const char *name)
{
    CUdeviceptr address;
    size_t size_bytes;
    if (!joint_twin_owns(code, name) &&
        module_find_variable(code->module, name, &address, &size_bytes))
        module_record_variable(code->module, c, name, address, size_bytes);
}

void module_record_variables(module_code *code, context *c)
{
    VEC_EACH (id, code->listed_in)
        if (*id == c->id)
            return;
    VEC_PUSH(code->module->mem, code->listed_in, c->id);
    if (code->machine) {
        VEC_EACH (v, code->machine->variables)
            record_by_name(code, c, (*v)->name);
        return;
    }
    VEC_EACH (v, code->ptx->variables)
        if ((*v)->space == SPACE_GLOBAL || (*v)->space == SPACE_CONST)
            record_by_name(code, c, (*v)->name);
}

/* A variable that holds function pointers lives in the twin that can call them. */
static CUresult after_get_variable(CUresult result, void *owner, const char *name,
                                   CUdeviceptr address, size_t size_bytes, CUdeviceptr *address_out,
                                   size_t *size_out)
{
    shim_lock();
    module *m = result == CUDA_SUCCESS ? module_of_handle(owner) : NULL;
    context *c = m ? context_current() : NULL;
    if (c) {
        if (!settings()->profile) /* which runs no twins */
            joint_twin_find_variable(module_code_for(m, c), c, name, &address);
        module_record_variable(m, c, name, address, size_bytes);
    }
    shim_unlock();
    if (result == CUDA_SUCCESS && address_out)
        *address_out = address;
    if (result == CUDA_SUCCESS && size_out)
        *size_out = size_bytes;
    return result;
}

#define VARIABLE_HOOK(function, owner_type)                                                  \
    HOOK(function,                                                                           \
         (CUdeviceptr * address_out, size_t * size_out, owner_type owner, const char *name)) \
    {                                                                                        \
        CUdeviceptr address = 0;                                                             \
        size_t size_bytes = 0;                                                               \
        CUresult result = address_out || size_out                                            \
                              ? DRIVER(function)(&address, &size_bytes, owner, name)         \
                              : DRIVER(function)(NULL, NULL, owner, name);                   \
        return after_get_variable(result, owner, name, address, size_bytes, address_out,     \
                                  size_out);                                                 \
    }

VARIABLE_HOOK(cuModuleGetGlobal_v2, CUmodule)
VARIABLE_HOOK(cuLibraryGetGlobal, CUlibrary)
VARIABLE_HOOK(cuLibraryGetManaged, CUlibrary)

void module_forget_variables(const module *m)
{
    object_list all = objects_all();
    VEC_EACH (o, all)
        if ((*o)->source == FROM_PROGRAM && (*o)->storage == m)
            objects_forget(*o);
    VEC_FREE(all);
}
