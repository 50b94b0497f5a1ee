/* A cubin's kernels: their code, what the driver is told about them, and the variables beside them.
 * All of it borrows the cubin's bytes. */
#ifndef WARPSAN_IMAGE_CUBIN_H
#define WARPSAN_IMAGE_CUBIN_H

#include "image/elf_file.h"

/* The constant banks that a kernel reads. */
enum { BANK_ARGUMENTS = 0, BANK_TABLES = 2, BANK_VARIABLES = 3, BANK_ADDRESSES = 4, BANK_COUNT };

typedef enum {
    CUBIN_GLOBAL,
    CUBIN_CONSTANT, /* in BANK_VARIABLES */
    CUBIN_FUNCTION, /* with code in this cubin */
    CUBIN_EXTERNAL, /* the driver supplies it, as it does vprintf */
} cubin_symbol_kind;

typedef struct {
    const char *name;
    cubin_symbol_kind kind;
    uint64_t offset_bytes, size_bytes; /* in its section */
    str initial;                       /* empty if it starts as zeros */
} cubin_symbol;

/* Eight bytes of BANK_ADDRESSES, which the driver fills with an address. */
typedef struct {
    uint32_t offset_bytes;
    const cubin_symbol *symbol;
    int64_t addend;
} cubin_address;

typedef VEC(cubin_address) cubin_addresses;

typedef struct {
    cubin_address address;
    uint32_t type;
} cubin_relocation;

typedef VEC(cubin_relocation) cubin_relocations;

typedef struct cubin {
    elf_file elf;
    unsigned sm;
    bool has_texture_references;         /* which CUDA had before 12, beside texture objects */
    VEC(const cubin_symbol *) variables; /* global and constant */
    cubin_addresses addresses;           /* by offset */
    struct cubin_index *index;           /* finds a kernel's sections without a search */
} cubin;

typedef struct {
    uint32_t offset_bytes, size_bytes;
} cubin_span;

/* A function in a kernel's code, such as a 64-bit division. */
typedef struct {
    const char *name;
    cubin_span code;
} cubin_subroutine;

typedef VEC(uint32_t) code_offsets;

typedef struct {
    uint32_t offset_bytes; /* of an indirect branch */
    code_offsets targets;
} cubin_jump;

/* The assembler may widen a load over bytes that it does not use. */
typedef struct {
    uint32_t offset_bytes, unused_mask; /* a bit for each byte; also set past the load's width */
} cubin_wide_load;

typedef enum { REFERS_TO_LOW_HALF, REFERS_TO_HIGH_HALF, REFERS_TO_CALLEE } reference_part;

/* An instruction whose immediate the driver fills with an address: that of a global variable, of a
 * function of its own, or of a place in the kernel. */
typedef struct {
    uint32_t offset_bytes;
    uint32_t address; /* an index into the kernel's */
    reference_part part;
    uint32_t type; /* of the relocation */
} cubin_reference;

enum { RELOCATION_LOW_HALF = 0x38, RELOCATION_HIGH_HALF = 0x39 };

typedef struct {
    const cubin *file;
    const char *name;
    str code; /* its own, and then that of the functions which a linker has left for it to call */

    /* The file's, and then those of `references`, at made-up offsets past the end of the bank. */
    cubin_addresses addresses;
    VEC(cubin_reference) references; /* by offset */
    const char *unresolved;          /* why its code has relocations besides those; or NULL */

    uint32_t arguments_offset;  /* in BANK_ARGUMENTS */
    VEC(cubin_span) parameters; /* from there, in order */
    str tables;                 /* BANK_TABLES */

    unsigned registers;             /* as the driver counts them: two more than the code names */
    uint32_t stack_bytes;           /* UINT32_MAX if a subroutine keeps its own frame */
    uint32_t shared_bytes;          /* static; dynamic shared memory starts after it */
    uint32_t reserved_shared_bytes; /* the address at which its own shared memory starts */

    VEC(cubin_subroutine) subroutines; /* by offset */
    VEC(cubin_jump) jumps;
    VEC(cubin_wide_load) wide_loads;
    code_offsets spills; /* the loads and stores of spilled registers, as far as it lists them */

    struct cubin_sections *sections; /* for the writer */
} cubin_kernel;

/* The version of the ELF ABI from which the header is laid out anew, and notes name the tools. */
enum { CUBIN_ABI_WITH_NOTES = 8 };

unsigned cubin_header_sm(const Elf64_Ehdr *header);

/* Takes time in proportion to its sections and symbols, and reads no code. */
status cubin_open(arena *mem, str bytes, cubin *out, diag *d);

typedef VEC(const char *) cubin_names;
cubin_names cubin_kernel_names(arena *mem, const cubin *file);

status cubin_find_kernel(arena *mem, const cubin *file, const char *name, cubin_kernel *out,
                         diag *d);

typedef struct {
    const char *file;
    uint32_t line, column;
} cubin_source;

typedef VEC(cubin_source) cubin_sources;

/* The line table of a cubin built with -lineinfo, narrowed to one kernel. Reading it takes time in
 * proportion to the whole cubin's table. NULL if the kernel has no lines. */
typedef struct cubin_lines cubin_lines;
const cubin_lines *cubin_read_lines(arena *mem, const cubin_kernel *k);

/* Where the instruction at an offset comes from: the innermost place first, and then the calls that
 * it was inlined at. Empty if `lines` is NULL or does not say. */
cubin_sources cubin_source_at(arena *mem, const cubin_lines *lines, uint32_t offset_bytes);

/* The code of a function in a relocatable cubin, and the places in it that refer to symbols. */
typedef struct {
    str code;
    cubin_addresses references; /* their offsets are in the code */
} cubin_function;

status cubin_find_function(arena *mem, const cubin *file, const char *name, cubin_function *out,
                           diag *d);

static inline uint32_t cubin_arguments_bytes(const cubin_kernel *k)
{
    return k->parameters.count
               ? VEC_LAST(k->parameters).offset_bytes + VEC_LAST(k->parameters).size_bytes
               : 0;
}

#endif
