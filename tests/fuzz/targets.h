/* The fuzz targets. Each takes any bytes, and must return without a crash, a leak or a hang. */
#ifndef WARPSAN_TESTS_FUZZ_TARGETS_H
#define WARPSAN_TESTS_FUZZ_TARGETS_H

#include "base/memory.h"
#include "base/str.h"

/* `mem` is destroyed after each input. */
typedef void fuzz_target(arena *mem, str input);

fuzz_target fuzz_ptx, fuzz_twin;
fuzz_target fuzz_fatbin, fuzz_cubin, fuzz_kernels;
fuzz_target fuzz_sass;
fuzz_target fuzz_commands;
fuzz_target fuzz_options, fuzz_suppressions, fuzz_merge;

/* While an input is set, this is the only file that can be read, and it holds the input. */
#define INPUT_PATH "input"
void files_confine(const str *input_or_null);

/* libFuzzer saves a failing input while it is still set, to a path that starts like this. */
void files_allow_saving(const char *prefix);

/* Changes one line or word of a text in place, and returns its new length. */
size_t mutate_text(char *text, size_t length, size_t capacity, unsigned seed);

#endif
