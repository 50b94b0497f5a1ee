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

void module_record_variable(module *m, context *c, const char *name, CUdeviceptr address,
                            size_t size_bytes)
{
    const object *known = objects_find(address);
    if (!size_bytes || (known && known->state == STATE_LIVE))
        return;
    const ptx_symbol *declared = NULL;
    VEC_EACH (code, m->codes)
        declared = (*code)->ptx ? ptx_module_find((*code)->ptx, name) : declared;
    objects_add(
        &(object){address, size_bytes, address, address + size_bytes,
                  declared && declared->space == SPACE_CONST ? OBJECT_CONSTANT : OBJECT_GLOBAL,
                  .context = c, .name = intern_text(name), .storage = m});
}

void module_record_variables(module_code *code, context *c)
{
    VEC_EACH (id, code->listed_in)
        if (*id == c->id)
            return;
    VEC_PUSH(code->module->mem, code->listed_in, c->id);
    VEC_EACH (v, code->ptx->variables) {
        CUdeviceptr address;
        size_t size_bytes;
        if (((*v)->space == SPACE_GLOBAL || (*v)->space == SPACE_CONST) &&
            !joint_twin_owns(code, (*v)->name) &&
            module_find_variable(code->module, (*v)->name, &address, &size_bytes))
            module_record_variable(code->module, c, (*v)->name, address, size_bytes);
    }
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
