/* The program under analysis: the host and device modules of every file, joined by name. */
#ifndef WARPSAN_CHECK_STATE_PROGRAM_H
#define WARPSAN_CHECK_STATE_PROGRAM_H

#include "base/map.h"
#include "front/clang.h"

/* A call that the loader puts around the value of each pointer variable of device code that is
 * assigned once. The call instruction bears the variable's name after this prefix. */
#define NAMING_FUNCTION "warpsan.named"
#define NAMING_PREFIX "named."

typedef struct {
    arena *mem;
    LLVMContextRef context;
    VEC(LLVMModuleRef) modules[2]; /* by side */
    strmap definitions[2];
    intmap device_twins; /* from a host stub or variable to the kernel or variable it stands for */
} program;

/* Compiles every source. The compiler's own messages go to standard error. */
status program_load(toolchain *tools, sources files, program *out, diag *d);

code_side program_side(LLVMValueRef global);

/* The definition that a function or variable links to, or the value itself if there is none. */
LLVMValueRef program_resolve(const program *p, LLVMValueRef global);
LLVMValueRef program_device_twin(const program *p, LLVMValueRef host_global); /* or NULL */

/* Whether it can call, or pass on, an external function whose name has the prefix. */
bool program_reaches(const program *p, LLVMValueRef function, const char *prefix);

bool program_is_user_code(const program *p, LLVMValueRef function);

#endif
