/* The program's modules and the handles of their kernels. All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_MODULES_H
#define WARPSAN_RUNTIME_MODULES_H

#include "image/cubin.h"
#include "image/image.h"
#include "ir/ir.h"
#include "runtime/core/context.h"

typedef struct kernel kernel;
typedef struct twin twin;

/* A module's code for one architecture. */
typedef struct {
    struct module *module;
    unsigned sm;
    ptx_module *ptx;         /* parsed lazily; NULL if there is none that we can use */
    const cubin *machine;    /* then, its machine code; or NULL */
    const cubin *beside_ptx; /* see module_cubin_beside_ptx */
    arena *machine_mem;      /* of either, once it has been unpacked */
    const char *problem;     /* why it has neither */
    strmap kernels;
    VEC(kernel *) kernel_list;
    VEC(twin *) twins;
    VEC(unsigned long long) listed_in; /* the contexts that have its variables as objects */
    bool joint_twin_failed;
    bool is_getting_joint_twin; /* a claim */
    strmap frame_sizes;         /* see native_frame_bytes */
    bool has_read_frames;
} module_code;

typedef struct {
    CUmodule handle;
    const context *context;
} module_alias;

/* A CUmodule, or a CUlibrary, which has a CUmodule in each context. */
typedef struct module {
    arena *mem;
    void *handle;
    bool is_library;
    context *context; /* of a CUmodule */
    image image;
    const char *problem;   /* with the image */
    const char *host_path; /* of the file that it is from; or NULL */
    VEC(module_code *) codes;
    VEC(module_alias) aliases; /* a library's CUmodules, as far as the program has asked */
    uint64_t attribute_generation;
    unsigned builders; /* threads that are getting a twin of it, and have given the lock up */
    bool is_unloaded;  /* while there were any */
} module;

/* A CUfunction or a CUkernel, in one context. */
typedef struct {
    kernel *kernel;
    CUfunction original;
    uint32_t frame_bytes; /* of the original's stack */
    unsigned long long context_id;
} launchable;

/* modules.c */
module *module_of_handle(const void *handle); /* or NULL */
/* Stands for all the modules that we did not see loaded. */
module *module_unseen(void);
module_code *module_code_for(module *m, const context *c);
/* What the device runs of a module that has PTX, if we may patch it; or NULL. */
const cubin *module_cubin_beside_ptx(module_code *code, const context *c);

/* Changes whenever a decision to run a twin may no longer hold, as when its module goes. */
uint64_t modules_generation(void);
void modules_outdate_decisions(void);

void modules_end_with(const context *c);
void modules_list_kernels(void);

/* bindings.c */
/* NULL if the driver does not know the handle. */
const launchable *modules_find_launchable(void *handle, const context *c);
/* Changes whenever the program sets an attribute of one of its functions. */
uint64_t modules_attribute_generation(const module *m);
/* The handles of a module; or with NULL, those of a context that has ended. */
void bindings_forget(const module *m, const context *ended);

/* linker.c. The output of the driver's linker holds no PTX, so such an image is given the inputs of
 * its link as its units. */
void linker_add_units(image *img);

/* variables.c */
/* The original's copy of a variable, in the current context. */
bool module_find_variable(const module *m, const char *name, CUdeviceptr *address,
                          size_t *size_bytes);
void module_record_variable(module *m, context *c, const char *name, CUdeviceptr address,
                            size_t size_bytes);
void module_record_variables(module_code *code, context *c);
void module_forget_variables(const module *m);

/* native_frames.c. The stack that a function takes in the program's own machine code.
 * Never more than it really takes when `kernel_name` calls it, or with NULL, any kernel. */
uint32_t native_frame_bytes(module_code *code, const char *kernel_name, const ptx_function *f);

#endif
