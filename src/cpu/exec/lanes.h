/* How steps are written: loops over all 32 lanes that the compiler turns into vector code. */
#ifndef WARPSAN_CPU_EXEC_LANES_H
#define WARPSAN_CPU_EXEC_LANES_H

#include "cpu/exec/machine.h"

/* Compiles a function for several generations of x86-64; the loader picks one. Never compare
 * the address of such a function: it can differ from one use to the next. */
#if !defined(__x86_64__) || defined(__SANITIZE_ADDRESS__) || defined(__clang__)
#define VECTORISED
#elif __GNUC__ >= 12
#define VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define VECTORISED __attribute__((target_clones("avx512f", "avx2", "default")))
#endif

#define ALWAYS_INLINE __attribute__((always_inline)) static inline

/* The body may write a row that it also reads, but only in its own lane. */
#ifdef __clang__
#define FOR_ALL_LANES(lane) for (uint64_t(lane) = 0; (lane) < WARP_LANES; (lane)++)
#else
#define FOR_ALL_LANES(lane) \
    _Pragma("GCC ivdep") for (uint64_t(lane) = 0; (lane) < WARP_LANES; (lane)++)
#endif

/* All ones if the lane is in the mask, else zero. */
static inline uint64_t lane_fill(lane_mask lanes, uint64_t lane)
{
    return -((uint64_t)lanes >> lane & 1);
}

void row_merge(uint64_t *to, const uint64_t *from, lane_mask lanes);
lane_mask row_find(const uint64_t *row, uint64_t value);

/* A row in which to compute all lanes of a result. result_commit keeps those that ran. */
static inline uint64_t *result_row(warp *w, slot to, lane_mask lanes)
{
    return lanes == w->frame->lanes ? row_at(w, to) : w->scratch;
}

static inline void result_commit(warp *w, slot to, lane_mask lanes)
{
    if (lanes != w->frame->lanes)
        row_merge(row_at(w, to), w->scratch, lanes);
}

/* ---- Values ---- */

/* An integer type: its bits, and its sign bit if it is signed. */
typedef struct {
    uint64_t mask, sign;
    unsigned bits;
} int_format;

enum {
    TYPE_COUNT = 0
#define X(...) +1 /* NOLINT(bugprone-macro-parentheses) */
    PTX_TYPES(X)
#undef X
};

extern const int_format int_formats[TYPE_COUNT];

static inline uint64_t int_extend(int_format f, uint64_t x)
{
    return ((x & f.mask) ^ f.sign) - f.sign;
}

/* Values compare as their keys do, unsigned. */
static inline uint64_t int_key(int_format f, uint64_t x)
{
    return (x & f.mask) ^ f.sign;
}

static inline int64_t int_clamp(int64_t x, int64_t low, int64_t high)
{
    return x < low ? low : x > high ? high : x;
}

typedef union {
    uint32_t bits;
    float value;
} f32_cast;

typedef union {
    uint64_t bits;
    double value;
} f64_cast;

static inline float f32_of(uint64_t bits)
{
    return (f32_cast){.bits = (uint32_t)bits}.value;
}

static inline double f64_of(uint64_t bits)
{
    return (f64_cast){.bits = bits}.value;
}

static inline uint32_t f32_bits(float value)
{
    return (f32_cast){.value = value}.bits;
}

static inline uint64_t f64_bits(double value)
{
    return (f64_cast){.value = value}.bits;
}

/* ---- Steps that compute one row ----
 *
 * The expression sees one lane's inputs as a, b, c and d, the micro-operation's `mode`, and its
 * type as the int_format `f`. */

#define LANE_INPUTS_(w, u)                                                       \
    const uint64_t *as = row_at(w, (u)->from[0]), *bs = row_at(w, (u)->from[1]); \
    const uint64_t *cs = row_at(w, (u)->from[2]), *ds = row_at(w, (u)->from[3]); \
    __attribute__((unused)) const int_format f = int_formats[(u)->type];         \
    __attribute__((unused)) const uint32_t mode = (u)->mode

#define LANE_VALUES_(lane) \
    __attribute__((unused)) const uint64_t a = as[lane], b = bs[lane], c = cs[lane], d = ds[lane]

/* For cheap expressions that are harmless on the garbage in idle lanes. */
#define VECTOR_STEP(name, ...)                                          \
    VECTORISED static void name(warp *w, const uop *u, lane_mask lanes) \
    {                                                                   \
        LANE_INPUTS_(w, u);                                             \
        uint64_t *out = result_row(w, u->to[0], lanes);                 \
        FOR_ALL_LANES (lane) {                                          \
            LANE_VALUES_(lane);                                         \
            out[lane] = (__VA_ARGS__);                                  \
        }                                                               \
        result_commit(w, u->to[0], lanes);                              \
    }

#define SCALAR_STEP(name, ...)                               \
    static void name(warp *w, const uop *u, lane_mask lanes) \
    {                                                        \
        LANE_INPUTS_(w, u);                                  \
        uint64_t *out = row_at(w, u->to[0]);                 \
        EACH_LANE (lane, lanes) {                            \
            LANE_VALUES_(lane);                              \
            out[lane] = (__VA_ARGS__);                       \
        }                                                    \
    }

/* Like VECTOR_STEP, for a predicate. */
#define TEST_STEP(name, ...)                                            \
    VECTORISED static void name(warp *w, const uop *u, lane_mask lanes) \
    {                                                                   \
        LANE_INPUTS_(w, u);                                             \
        uint64_t holds = 0;                                             \
        FOR_ALL_LANES (lane) {                                          \
            LANE_VALUES_(lane);                                         \
            holds |= (uint64_t)((__VA_ARGS__) != 0) << lane;            \
        }                                                               \
        predicate_write(w, u->to[0], lanes, (lane_mask)holds);          \
    }

#endif
