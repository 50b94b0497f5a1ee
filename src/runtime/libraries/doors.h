/* A door is one function that the table describes: a row, with a letter and a width. None of this
 * needs the lock. */
#ifndef WARPSAN_RUNTIME_DOORS_H
#define WARPSAN_RUNTIME_DOORS_H

#include "base/str.h"
#include "runtime/libraries/table.h"

typedef struct {
    const char *symbol; /* "cublasSgemm_v2_64" */
    const char *name;   /* as the manual has it: "cublasSgemm_64" */
    const library *library;
    const call_row *row;
    char letter; /* a capital; or 0 */
    bool is_64_bit;
    _Atomic(struct gate *) gates; /* see entry/gates.h */
} door;

door *door_named(const char *symbol); /* or NULL */

/* All of them, for tests. */
door *const *doors_all(size_t *count);

typedef enum { WORD_INT32, WORD_INT64, WORD_POINTER, WORD_POINTER_ARRAY } word_kind;

/* Floating parameters travel apart from the others, and have no number. */
enum { NO_PARAMETER = -1 };
typedef int parameter_number;

typedef struct {
    parameter_number parameter;
    int64_t number; /* if there is none */
} shape_argument;

/* A rule whose names have been looked up. */
typedef struct {
    const operand_rule *rule;
    parameter_number pointer, type, stride, factor;
    size_t argument_count;
    shape_argument arguments[MAX_SHAPE_ARGUMENTS];
} bound_rule;

typedef struct {
    size_t parameter_count, rule_count, size_count;
    str names[MAX_PARAMETERS];
    word_kind kinds[MAX_PARAMETERS];
    parameter_number sizes[MAX_PARAMETERS]; /* those that make the call idle unless positive */
    parameter_number batch, stream, compute_type, output_type;
    bound_rule rules[MAX_OPERANDS];
} signature;

/* Fails only if the row names a parameter that it lacks. */
bool door_read_signature(const door *d, signature *out);
parameter_number signature_find(const signature *s, str name);

#endif
