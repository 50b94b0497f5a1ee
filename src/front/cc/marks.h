/* Exact marks: checks, made in LLVM IR, of the bounds that optimised PTX has lost.
 *
 * Opaque calls first note where a pointer to a stack object, an array field or a partition is born.
 * After inlining, each access that such a pointer reaches gets a test, and the notes go. A failed
 * test calls a mark (see analysis/mark.h), which does nothing unless warpsan is there. */
#ifndef WARPSAN_FRONT_CC_MARKS_H
#define WARPSAN_FRONT_CC_MARKS_H

#include "base/diag.h"
#include "base/map.h"
#include "base/vec.h"
#include "front/ir.h"

#include <llvm-c/TargetMachine.h>

/* In the order in which they become guards. */
typedef enum { NOTE_PARTITION, NOTE_STACK, NOTE_FIELD, NOTE_KINDS } note_kind;

typedef VEC(LLVMValueRef) values;

typedef struct {
    arena *mem;
    LLVMModuleRef module;
    LLVMContextRef context;
    LLVMTargetDataRef layout;
    LLVMBuilderRef b;
    LLVMTypeRef pointer, i64, i32, i1;
    LLVMTypeRef note_type; /* ptr (ptr start, i64 size, i32 name) */
    LLVMValueRef note[NOTE_KINDS];
    VEC(const char *) names;
} marker;

enum { NOTE_START, NOTE_SIZE, NOTE_NAME };

/* marks.c */
status marks_add(arena *mem, LLVMModuleRef module, LLVMTargetMachineRef machine, diag *d);
bool is_note(const marker *m, LLVMValueRef value, note_kind kind);
/* The pointer that `value` is computed from, through a GEP, a cast or a note; or NULL. */
LLVMValueRef derived_from(const marker *m, LLVMValueRef value);
LLVMValueRef base_of(const marker *m, LLVMValueRef pointer); /* the end of that chain */
void remove_note(LLVMValueRef note);
void add_attributes(const marker *m, LLVMValueRef function, const char *names);

/* notes.c */
void notes_add(marker *m, LLVMValueRef function);

/* partitions.c: gives each partition's note its size, and removes the notes of other pointers. */
void partitions_settle(marker *m, LLVMValueRef function);

/* guards.c */
void guards_add(marker *m, LLVMValueRef function, note_kind kind);

/* guarded.c */
typedef struct {
    LLVMValueRef instruction;
    unsigned operand; /* the pointer */
    const char *verb;
    LLVMValueRef size; /* i64 */
} ir_access;

typedef struct {
    note_kind kind;
    const char *name;
    LLVMValueRef start, size, is_live; /* i64, i64, i1 */
} ir_extent;

/* Yields how many accesses the instruction makes. */
size_t accesses_of(const marker *m, LLVMValueRef instruction, ir_access out[2]);
/* Makes the access depend on a test. Yields the call that takes its place, with the same operands
 * first; that has to be inlined. */
LLVMValueRef guard_access(marker *m, ir_access access, ir_extent extent);

#endif
