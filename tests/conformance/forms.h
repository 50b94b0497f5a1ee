/* Reads forms.txt, and wraps each form in a kernel.
 *
 * A kernel runs a case in each thread, in blocks of one warp. Its one argument is a table of 64-bit
 * words with CASES columns: a row for each register, then two rows of scratch memory. */
#ifndef WARPSAN_TESTS_CONFORMANCE_FORMS_H
#define WARPSAN_TESTS_CONFORMANCE_FORMS_H

#include "base/vec.h"
#include "conformance/operands.h"

enum { FORM_THREADS = 32, FORM_BLOCKS = CASES / FORM_THREADS, FORM_MAX_REGISTERS = 32 };

typedef struct {
    const operand_kind *kind;
    bool is_result;
} form_register;

typedef struct {
    const char *text; /* with its choices made */
    const char *code; /* and with its registers named */
    VEC(form_register) registers;
} form;

typedef struct {
    const char *pattern;
    bool any_nan, is_approximate;
    double relative_error, absolute_error;
    VEC(form) forms;
} family;

typedef VEC(family) family_list;
typedef uint64_t form_table[FORM_MAX_REGISTERS + 2][CASES];

/* Ends the process if the file is faulty. */
family_list families_read(arena *mem, const char *path);

extern const char form_module_header[];
void form_print_kernel(const form *f, const char *name, strbuf *out);
void form_fill_inputs(const form *f, form_table table);

#endif
