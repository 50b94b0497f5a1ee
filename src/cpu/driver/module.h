/* Code. A library is an image and its kernels; a module is a library loaded into one context, and a
 * function is a kernel in a module. What cuModuleLoad loads gets a private library. */
#ifndef WARPSAN_CPU_DRIVER_MODULE_H
#define WARPSAN_CPU_DRIVER_MODULE_H

#include "cpu/driver/memory.h"
#include "image/image.h"

struct CUlib_st {
    arena *mem;
    image image;
    bool is_private;
    bool is_text; /* no compiler has vouched for it */

    ptx_units units;
    ptx_module *outline; /* without bodies; NULL until something needs it */
    strmap kernels_by_name, managed_by_name;
    VEC(CUkernel) kernels;
    VEC(allocation *) managed; /* variables that all of its modules share */
    VEC(CUmodule) modules;
};

struct CUkern_st {
    CUlibrary library;
    const ptx_function *signature;
    size_t index; /* in library->kernels */
    /* What the program has set, for each device; ATTRIBUTE_UNSET if it has not. */
    int attributes[MAX_DEVICES][CU_FUNC_ATTRIBUTE_MAX];
};

enum { ATTRIBUTE_UNSET = INT32_MIN };

struct CUmod_st {
    arena *mem;
    CUlibrary library;
    CUcontext ctx;
    exec_program *program;
    VEC(allocation *) variables;
    CUfunction *functions; /* by kernel index; NULL until asked for */
};

struct CUfunc_st {
    uint64_t id;
    CUkernel kernel;
    CUmodule module;
    exec_kernel *code;
    exec_attributes needs;
};

/* The options of a call that compiles. Only the logs matter here. */
typedef struct {
    unsigned count;
    const CUjit_option *names;
    void **values;
} jit_options;

/* Fills the logs. Returns whether there was one for errors. */
bool jit_options_answer(jit_options options, const char *error);

status parse_bodies(ptx_module *m, diag *d);

CUresult library_create(const void *data, bool data_stays, jit_options options, CUlibrary *out);
void library_destroy(CUlibrary library);

/* Finds the PTX and its kernels, if that has not been done. */
CUresult library_outline(CUlibrary library);

/* The library's module in the context, loaded if need be. */
CUresult library_module(CUlibrary library, CUcontext ctx, CUmodule *out);
void module_destroy(CUmodule module);

CUresult kernel_function(CUkernel kernel, CUcontext ctx, CUfunction *out);

/* Launches and occupancy queries take a kernel in place of a function. */
CUresult function_get(CUfunction function_or_kernel, CUcontext ctx, CUfunction *out);

/* Whether a function that was once valid still is. */
bool function_exists(CUfunction function, uint64_t id);

int function_attribute(CUfunction function, CUfunction_attribute attribute);

/* How many blocks a multiprocessor holds at once. */
int function_occupancy(CUfunction function, unsigned block_threads, size_t dynamic_shared_bytes);

#endif
