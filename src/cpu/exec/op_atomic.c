/* atom and red. Lanes take their turns in order. */
#include "cpu/exec/access.h"
#include "cpu/exec/atomic.h"
#include "cpu/exec/real.h"
#include "cpu/exec/spin.h"

#include <math.h>

enum { MAX_ELEMENTS = 8 };

/* ---- The new value ---- */

static uint64_t combine_halves(atomic_op op, ptx_type type, uint64_t old, uint64_t b)
{
    ptx_type element = real_element(type);
    uint64_t result = 0;
    for (unsigned shift = 0; shift < ptx_type_bits(type); shift += 16) {
        float x = minifloat_value(element, (uint32_t)(old >> shift));
        float y = minifloat_value(element, (uint32_t)(b >> shift));
        float z = op == ATOMIC_ADD ? x + y : op == ATOMIC_MIN ? fminf(x, y) : fmaxf(x, y);
        if (op != ATOMIC_ADD && x == y) /* -0 is less than +0 */
            z = (op == ATOMIC_MIN) == !signbit(x) ? y : x;
        result |= (uint64_t)minifloat_from_real(element, z, ROUND_NEAREST) << shift;
    }
    return result;
}

static uint64_t combine_floats(atomic_form form, uint64_t old, uint64_t b)
{
    if (form.type == TY_F64)
        return f64_bits(f64_of(old) + f64_of(b));
    if (form.type != TY_F32)
        return combine_halves(form.op, form.type, old, b);
    if (form.is_shared)
        return f32_result(f32_of(old) + f32_of(b));
    return f32_result(f32_flushed(f32_flushed(f32_of(old)) + f32_flushed(f32_of(b))));
}

static inline uint64_t combine(atomic_form form, uint64_t old, uint64_t b, uint64_t c)
{
    int_format f = int_formats[form.type];
    b &= f.mask;
    if (form.is_float)
        return combine_floats(form, old, b);
    switch (form.op) {
    case ATOMIC_ADD:
        return old + b;
    case ATOMIC_MIN:
        return int_key(f, b) < int_key(f, old) ? b : old;
    case ATOMIC_MAX:
        return int_key(f, b) > int_key(f, old) ? b : old;
    case ATOMIC_INC:
        return old >= b ? 0 : old + 1;
    case ATOMIC_DEC:
        return !old || old > b ? b : old - 1;
    case ATOMIC_AND:
        return old & b;
    case ATOMIC_OR:
        return old | b;
    case ATOMIC_XOR:
        return old ^ b;
    case ATOMIC_EXCH:
        return b;
    case ATOMIC_CAS:
        return old == b ? c : old;
    }
    return old;
}

/* ---- Storing it ---- */

/* An operation that changes nothing, such as a failed attempt at a lock, does not write. */
#define DEFINE_UPDATE(name, type)                                                                \
    static inline uint64_t name(atomic_form form, void *at, uint64_t b, uint64_t c)              \
    {                                                                                            \
        type old = atomic_load((_Atomic(type) *)at), next;                                       \
        while ((next = (type)combine(form, old, b, c)) != old) {                                 \
            if (form.is_shared)                                                                  \
                atomic_store_explicit((_Atomic(type) *)at, next, memory_order_relaxed);          \
            if (form.is_shared || atomic_compare_exchange_weak((_Atomic(type) *)at, &old, next)) \
                break;                                                                           \
        }                                                                                        \
        return old;                                                                              \
    }

DEFINE_UPDATE(update16, uint16_t)
DEFINE_UPDATE(update32, uint32_t)
DEFINE_UPDATE(update64, uint64_t)

uint64_t atomic_apply(atomic_form form, void *at, uint64_t b, uint64_t c)
{
    unsigned bits = int_formats[form.type].bits;
    return bits == 32   ? update32(form, at, b, c)
           : bits == 64 ? update64(form, at, b, c)
                        : update16(form, at, b, c);
}

/* `count` is the number of elements in the whole access, which its first element checks. */
__attribute__((flatten)) static void step_atomic(warp *w, const uop *u, lane_mask lanes)
{
    _Alignas(ROW_ALIGN) uint64_t host[WARP_LANES];
    const uint64_t *base = row_at(w, u->from[0]);
    const uint64_t *b = row_at(w, u->from[1]), *c = row_at(w, u->from[2]);
    uint32_t size_bytes = int_formats[u->type].bits / 8;
    access_form where = {(ptx_space)u->space, size_bytes, size_bytes * u->count, ACCESS_UPDATE};
    access_lanes(w, u, lanes, base, u->immediate, where, host);
    atomic_form form = atomic_form_of(u, space_window(where.space) != 0);
    EACH_LANE (lane, lanes) {
        if (where.space == SPACE_GENERIC)
            form.is_shared = space_of(base[lane] + (uint64_t)u->immediate) != SPACE_GLOBAL;
        uint64_t old = atomic_apply(form, host_pointer(host[lane]), b[lane], c[lane]);
        if (u->to[0]) {
            row_at(w, u->to[0])[lane] = old;
            spin_observe(w, host[lane], old);
        }
    }
    w->spin.tried_lock |= u->to[0] && form.op >= ATOMIC_EXCH;
}

/* exch and cas of 128 bits: from[1..2] is the new value and from[3..4] the expected one. */
static void step_atomic_wide(warp *w, const uop *u, lane_mask lanes)
{

    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    _Alignas(ROW_ALIGN) uint64_t host[WARP_LANES];
    access_form where = {(ptx_space)u->space, sizeof(quad), sizeof(quad), ACCESS_UPDATE};
    access_lanes(w, u, lanes, row_at(w, u->from[0]), u->immediate, where, host);
    pthread_mutex_lock(&lock);
    EACH_LANE (lane, lanes) {
        void *at = host_pointer(host[lane]);
        quad old = quad_load(at);
        if (u->mode == ATOMIC_EXCH ||
            (old[0] == row_at(w, u->from[3])[lane] && old[1] == row_at(w, u->from[4])[lane]))
            quad_store(at, (quad){row_at(w, u->from[1])[lane], row_at(w, u->from[2])[lane]});
        row_at(w, u->to[0])[lane] = old[0];
        row_at(w, u->to[1])[lane] = old[1];
        spin_observe(w, host[lane], old[0] ^ old[1]);
    }
    pthread_mutex_unlock(&lock);
    w->spin.tried_lock = true;
}

/* ---- Decoding ---- */

atomic_op modifier_atomic(decoder *dc)
{
    modifier(dc, "noftz");
    int found =
        MODIFIER_AMONG(dc, "add", "min", "max", "inc", "dec", "and", "or", "xor", "exch", "cas");
    if (found < 0 || ptx_type_bits(dc->type) < 16)
        decode_reject_type(dc);
    return found < 0 ? ATOMIC_ADD : (atomic_op)found;
}

static uop *emit_atomic(decoder *dc, uop_step *step, atomic_op op, address_operand at)
{
    uop *u = emit_access(dc, step, at, dc->type, 1);
    u->mode = op;
    return u;
}

static void decode_wide(decoder *dc, atomic_op op, address_operand at)
{
    slot from[4] = {0}, to[2];
    if (op < ATOMIC_EXCH)
        decode_reject_type(dc);
    sources(dc, operand(dc, op == ATOMIC_CAS ? 3 : 2), TY_B64, from, 2);
    if (op == ATOMIC_CAS)
        sources(dc, operand(dc, 2), TY_B64, from + 2, 2);
    targets(dc, operand(dc, 0), to, 2);
    uop *u = emit_atomic(dc, step_atomic_wide, op, at);
    memcpy(u->from + 1, from, sizeof from);
    memcpy(u->to, to, sizeof to);
}

void decode_atomic(decoder *dc)
{
    modifiers_of_memory(dc);
    atomic_op op = modifier_atomic(dc);
    unsigned first = dc->op == OP_ATOM, count = MIN(dc->instr->name->vector, MAX_ELEMENTS);
    address_operand at = input_address(dc, first, dc->instr->name->spaces[0]);
    if (dc->type == TY_B128) {
        decode_wide(dc, op, at);
        return;
    }
    slot values[MAX_ELEMENTS], to[MAX_ELEMENTS] = {0};
    sources(dc, operand(dc, first + 1), dc->type, values, count);
    slot replacement = op == ATOMIC_CAS ? input(dc, first + 2) : 0;
    if (dc->op == OP_ATOM)
        targets(dc, operand(dc, 0), to, count);
    for (unsigned i = 0; i < count; i++) {
        uop *u = emit_atomic(dc, step_atomic, op, at);
        u->count = (uint8_t)(i ? 1 : count);
        u->from[1] = values[i];
        u->from[2] = replacement;
        u->to[0] = to[i];
        at.offset += ptx_type_bits(dc->type) / 8;
    }
}
