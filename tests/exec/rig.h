/* Loads PTX into the executor and runs it, failing the current test if it cannot be loaded. */
#ifndef WARPSAN_TESTS_EXEC_RIG_H
#define WARPSAN_TESTS_EXEC_RIG_H

#include "cpu/exec/exec.h"

#include <setjmp.h>

#include <cmocka.h>

typedef struct {
    arena *mem;
    ptx_module *module;
    exec_program *program;
    exec_launch launch; /* tests may change it between runs */
    VEC(void *) buffers;
    strbuf printed;
    diag why;
} rig;

rig *rig_create(str ptx);
rig *rig_create_from_file(const char *path);
void rig_destroy(rig *r);

/* Zeroed, mapped, and alone in its pages. */
void *rig_buffer(rig *r, size_t size_bytes);

/* `arguments` is an array of 64-bit values, or a struct laid out as the kernel expects. */
exec_result rig_run(rig *r, const char *kernel, uint32_t blocks, uint32_t threads,
                    const void *arguments);

/* Fails the test, with the executor's message, unless the launch succeeds. */
void rig_expect_ok(rig *r, const char *kernel, uint32_t blocks, uint32_t threads,
                   const void *arguments);

#endif
