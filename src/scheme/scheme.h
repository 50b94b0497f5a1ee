/* A paper's scheme: a layout of buffers, and checks that read it. */
#ifndef WARPSAN_SCHEME_SCHEME_H
#define WARPSAN_SCHEME_SCHEME_H

#include "instrument/instrument.h"
#include "scheme/layout.h"

/* The second of a scheme's two interfaces. Most of it is device code, whose functions are listed in
 * device/scheme.cuh; these say where that code is used. */
typedef struct {
    const char *runtime_ptx;

    bool checks_variables;      /* on the stack and in static shared memory */
    bool checks_dynamic_shared; /* as one block */
    bool tags_heap;             /* the device's malloc returns pointers that need untagging */
    bool invalidates_on_free;   /* the pointer that a free is given, and no copy of it */
    bool checks_padding;        /* a variable ends where it is declared to, not with its slot */

    /* If variables move into aligned slots, and their generic addresses are tagged; else NULL. */
    uint64_t (*slot_bytes)(uint64_t size_bytes);
    unsigned header_bytes;
    unsigned thread_state_bytes;
} scheme_checks;

typedef struct {
    scheme_layout layout;
    scheme_checks checks;
} scheme;

extern const scheme cusafe_scheme, lmi_scheme, gpuarmor_scheme, gasan_scheme;

static inline const scheme *scheme_of(const scheme_config *config)
{
    static const scheme *const all[PAPER_COUNT] = {[PAPER_CUSAFE] = &cusafe_scheme,
                                                   [PAPER_LMI] = &lmi_scheme,
                                                   [PAPER_GPUARMOR] = &gpuarmor_scheme,
                                                   [PAPER_GASAN] = &gasan_scheme};
    return all[config->paper];
}

typedef struct {
    unsigned kept_checks;   /* the accesses that its optimisations left a test of their own */
    unsigned missed_spaces; /* a bit for each ptx_space in which it leaves accesses unchecked */
    bool has_large_frames;  /* it enlarges objects whose size only the run decides */
} scheme_coverage;

/* It lives in the arena of the program's module. `coverage` is filled in as it runs. */
twin_pass *scheme_pass(const scheme_config *config, program *p, scheme_coverage *coverage);

/* Defines `name` as the text of a scheme's device code. */
#define SCHEME_RUNTIME(name)                                            \
    __asm__(".section .rodata\n" #name ": .incbin \"" SCHEME_PTX "\"\n" \
            ".byte 0\n"                                                 \
            ".previous");                                               \
    extern const char(name)[] __attribute__((visibility("hidden")))

#endif
