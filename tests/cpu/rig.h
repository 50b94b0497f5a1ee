/* What the tests of the CPU driver share: a fresh context for each, and a few kernels. */
#ifndef WARPSAN_TESTS_CPU_RIG_H
#define WARPSAN_TESTS_CPU_RIG_H

#include "cpu/api.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#define FAILS(call, error) assert_int_equal(call, CUDA_ERROR_##error)
#define WORKS(call) assert_int_equal(call, CUDA_SUCCESS)

#define TEST(name) static void name(__attribute__((unused)) void **state)
#define IN_CONTEXT(name) cmocka_unit_test_setup_teardown(name, rig_start, rig_stop)

enum { GRANULE = 2 << 20 };

/* add(word *p, word n) adds n to *p in every thread; await(word *p, word n) spins until *p == n.
 * The module has the variables `seed`, 7 at first, and `tally`, which is managed. */
extern const char rig_ptx[];
extern CUmodule rig_module;
extern CUfunction rig_add, rig_await;

int rig_start(void **state);
int rig_stop(void **state);

/* Launches one thread. */
CUresult launch(CUfunction function, CUdeviceptr address, unsigned n, CUstream stream);

CUdeviceptr new_word(unsigned value);
unsigned read_word(CUdeviceptr address);
CUstream new_stream(unsigned flags);

int test_graphs(void);
int test_memory(void);
int test_modules(void);
int test_streams(void);

#endif
