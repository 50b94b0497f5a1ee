/* What the parts of the kernel generator share. Operands are their own text. */
#ifndef WARPSAN_TESTS_SOUNDNESS_WRITER_H
#define WARPSAN_TESTS_SOUNDNESS_WRITER_H

#include "base/vec.h"
#include "soundness/kernel.h"

typedef const char *operand;

typedef enum { REACH_GLOBAL, REACH_SHARED, REACH_LOCAL, REACH_GENERIC } pointer_reach;

/* In the reference, %base<id> and %object<id> follow the pointer %a<id> or %s<id>. */
typedef struct {
    operand reg;
    unsigned id, bits;
    pointer_reach reach;
    bool is_input;
    bool is_argument; /* unchanged, and so inside its buffer */
} pointer;

typedef struct {
    arena *mem;
    dice *dice;
    strbuf plain, reference;
    strbuf functions; /* that the plain text calls */
    bool may_call, is_callee, loads_pointers;
    unsigned names, access_count, depth;
    unsigned wildness; /* one choice in this many is an unusual one */
    unsigned element_bytes;

    /* What is in scope, the latest last. */
    VEC(operand) narrow, wide;
    VEC(pointer) pointers;
} writer;

#define REGISTERS                                                      \
    ".reg .pred %p<9999>;\n.reg .b16 %h<9999>;\n.reg .f32 %f<9999>;\n" \
    ".reg .b32 %r<9999>, %s<9999>, %n<4>, %hash;\n"                    \
    ".reg .b32 %block, %blocks, %thread, %threads, %index, %all;\n"    \
    ".reg .b64 %rd<9999>, %a<9999>, %m, %SPL;\n"

#define PRINTS __attribute__((format(printf, 2, 3)))

/* writer.c */
PRINTS void put(writer *w, const char *format, ...);
PRINTS void put_plain(writer *w, const char *format, ...);
PRINTS void put_reference(writer *w, const char *format, ...);
const char *keep_text(writer *w, strbuf *text);
operand new_name(writer *w, const char *prefix);
operand new_register(writer *w, unsigned bits);
operand literal(writer *w, int64_t value);
size_t roll_recent(writer *w, size_t count);
bool is_wild(writer *w);

/* numbers.c */
operand remember(writer *w, unsigned bits, operand x);
operand some_constant(writer *w, unsigned bits);
operand some_argument(writer *w, unsigned bits);
operand some_number(writer *w, unsigned bits);
operand some_limit(writer *w, unsigned bits);
operand compute(writer *w, const char *op, unsigned bits, operand x, operand y);
operand new_number(writer *w, unsigned bits);
operand compare(writer *w, const char *relation, unsigned bits, operand x, operand y);
operand new_condition(writer *w);
unsigned some_width(writer *w);

/* pointers.c */
pointer new_pointer(writer *w, pointer_reach reach, bool is_input);
void follow_pointer(writer *w, operand guard, pointer to, pointer from); /* in the reference */
void declare_pointers(writer *w);
pointer some_pointer(writer *w);
pointer some_pointer_like(writer *w, pointer model);
pointer copy_pointer(writer *w, pointer from);
void assign_pointer(writer *w, operand guard, pointer to, pointer from);
pointer index_pointer(writer *w, pointer from);
void select_pointer(writer *w);
void load_pointer(writer *w);
void access_through(writer *w, pointer p);

/* statements.c */
typedef struct {
    size_t narrow, wide, pointers;
} scope;

scope scope_open(writer *w);
void scope_close(writer *w, scope s);
void write_statements(writer *w, unsigned count);

/* calls.c */
void write_calls(writer *w);

/* loops.c */
void write_loop(writer *w);

#endif
