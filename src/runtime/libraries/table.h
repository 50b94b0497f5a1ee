/* The table of library calls: each one's parameters, and the memory that it reads and writes. The
 * rows are in table/, a file for each library. They follow the libraries' manuals, and need none of
 * their headers. */
#ifndef WARPSAN_RUNTIME_LIBRARY_TABLE_H
#define WARPSAN_RUNTIME_LIBRARY_TABLE_H

#include "channel/finding.h"
#include "runtime/libraries/extent.h"

enum { MAX_PARAMETERS = 32, MAX_SHAPE_ARGUMENTS = 12, MAX_OPERANDS = 16, MAX_HELPERS = 16 };

typedef struct library_call library_call;
typedef struct operand operand;

typedef struct {
    library_call *call;
    operand *operand;      /* a shape may amend it, from a descriptor say */
    const int64_t *values; /* of the rule's arguments */
    size_t value_count;
} shape_input;

/* Yields the extent of an operand, or of one member of its batch. */
typedef extent shape(const shape_input *in);

typedef enum {
    OF_DATA, /* the type that a parameter gives, as `Atype` does for A; or else the call's letter */
    OF_REALS, /* the real part of the call's letter */
    OF_BYTES,
    OF_INT32,
    OF_INT64,
    OF_INDICES, /* int, or int64_t in a call's 64-bit form */
} element_rule;

typedef enum {
    OPTIONAL = 1,       /* it may be null */
    SCALAR = 2,         /* it is on the host, unless the handle's pointer mode says otherwise */
    MAY_BE_ON_HOST = 4, /* in any mode */
    NOT_YET_USED = 8,   /* the call only takes note of it, in no stream */
} operand_trait;

/* One rule serves all forms of a call. Where the parameters have `strideA` or `**Aarray`, and
 * `batchCount` or `batchSize`, the operand A is a batch. */
typedef struct {
    const char *name; /* of a parameter */
    access_kind access;
    shape *shape;
    const char *arguments; /* for the shape: parameters and numbers, with spaces between */
    element_rule element;
    unsigned traits;
    const char *unless_zero; /* a parameter, or a scalar that one points to; or NULL */
} operand_rule;

/* Those that a call reads and writes count as written. */
#define READS(name, ...)               \
    {                                  \
        name, ACCESS_READ, __VA_ARGS__ \
    }
#define WRITES(name, ...)               \
    {                                   \
        name, ACCESS_WRITE, __VA_ARGS__ \
    }
/* A list that several rows share, and one that stands in its row. */
#define RULES(list, ...) static const operand_rule list[] = {__VA_ARGS__, {0}}
#define OPERANDS(...) ((const operand_rule[]){__VA_ARGS__, {0}})
#define WORKSPACE(name, size) WRITES(name, shape_run, size, OF_BYTES, OPTIONAL)

/* `parameters` has the manual's names in order, each after a mark for its type:
 *
 *     *A  a pointer or handle      #n       int, or int64_t in the 64-bit form    ~epsilon floating
 *     **A pointers on the device   =stride  a 64-bit integer                      uplo      32 bits
 *
 * A call touches nothing if its m, n, nrhs or batch count is not positive. */
typedef struct {
    const char *names;   /* with spaces between; each letter takes the place of a `?` in turn */
    const char *letters; /* BLAS's for types: H, S, D, C and Z; or NULL */
    const char *parameters;
    const operand_rule *operands;         /* up to one without a name; or NULL */
    void (*describe)(library_call *call); /* holds those that only descriptors and plans give */
    /* For calls that make descriptors and plans. The second runs only if the call succeeds. */
    void (*before)(library_call *call), (*after)(library_call *call);
} call_row;

typedef struct {
    const char *name;
    const call_row *rows; /* up to one without names */
    bool has_64_bit_forms;
    int pending_status; /* of a call that has been accepted but not finished; or 0, as for success
                         */
    /* Its functions that we call, by number. Those of the first two take a handle, which is a
     * call's first argument. */
    const char *helpers[MAX_HELPERS];
} library;

enum { HELPER_GET_STREAM, HELPER_GET_POINTER_MODE, FIRST_OWN_HELPER };

extern const library cublas_library, cublas_lt_library, cudnn_library, cudnn_graph_library,
    cufft_library, curand_library, cusolver_library, cusparse_library, nccl_library;

/* shapes.c: those that need only their arguments, which are given here. */
shape shape_run;             /* count */
shape shape_product;         /* counts */
shape shape_shorter;         /* m n, and perhaps the number of such runs */
shape shape_vector;          /* n inc */
shape shape_forward_vector;  /* n inc; it is not touched unless inc is positive */
shape shape_either_vector;   /* choice m n inc: m long if the choice is 0, else n */
shape shape_matrix;          /* rows columns ld, and perhaps whether it is transposed */
shape shape_either_square;   /* side m n ld: of order m on the left, else n */
shape shape_band;            /* m n kl ku ld */
shape shape_triangular_band; /* uplo n k ld */
shape shape_packed;          /* n */

/* Of a cudaDataType; 0 if it is not known. */
unsigned data_type_bits(int64_t type);
bool data_type_is_complex(int64_t type);

#endif
