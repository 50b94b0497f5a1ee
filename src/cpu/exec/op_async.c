/* Asynchronous copies and mbarriers. A copy is done at once, which is one of the orders that a GPU
 * may choose. An mbarrier lies in shared memory, which only one worker touches. */
#include "cpu/exec/access.h"
#include "cpu/exec/atomic.h"
#include "cpu/exec/spin.h"

enum { BULK_ALIGN = 16 };

static void *generic_bytes(warp *w, const uop *u, unsigned lane, uint64_t address,
                           uint32_t size_bytes, uint32_t align_bytes, access_kind kind)
{
    access_form form = {SPACE_GENERIC, size_bytes, align_bytes, kind};
    return access_lane(w, u, lane, address, form);
}

/* ---- mbarriers ---- */

/* Its 64 bits are opaque to programs. So are those of the state that an arrival returns. */
typedef struct __attribute__((may_alias)) {
    int64_t transfers : 22; /* bytes still to arrive */
    uint64_t pending : 20, expected : 20;
    uint64_t phase : 2;
} mbarrier;

typedef union {
    mbarrier fields;
    uint64_t bits;
} mbarrier_state;

static mbarrier *mbarrier_at(warp *w, const uop *u, unsigned lane, uint64_t address,
                             access_kind kind)
{
    return generic_bytes(w, u, lane, address, sizeof(mbarrier), sizeof(mbarrier), kind);
}

/* Returns the state from before the change. */
static uint64_t mbarrier_change(mbarrier *m, uint32_t arrivals, int64_t transfers, bool drop)
{
    mbarrier_state before = {*m};
    m->expected -= drop ? arrivals : 0;
    m->pending -= arrivals;
    m->transfers += transfers;
    if (!m->pending && !m->transfers) {
        m->phase++;
        m->pending = m->expected;
    }
    return before.bits;
}

static void step_mbarrier_init(warp *w, const uop *u, lane_mask lanes)
{
    EACH_LANE (lane, lanes) {
        uint32_t count = (uint32_t)row_at(w, u->from[1])[lane];
        *mbarrier_at(w, u, lane, row_at(w, u->from[0])[lane], ACCESS_WRITE) =
            (mbarrier){.pending = count, .expected = count};
    }
}

/* b threads arrive, and for good if `mode` is set; c more bytes are expected, and d have come. */
SCALAR_STEP(step_mbarrier_change,
            mbarrier_change(mbarrier_at(w, u, lane, a, ACCESS_UPDATE), (uint32_t)b,
                            (int64_t)(uint32_t)c - (uint32_t)d, mode))
SCALAR_STEP(step_mbarrier_pending, (mbarrier_state){.bits = a}.fields.pending)

/* from[1] is a parity if `mode` is set, and otherwise a state. */
static void step_mbarrier_test(warp *w, const uop *u, lane_mask lanes)
{
    lane_mask done = 0;
    EACH_LANE (lane, lanes) {
        const mbarrier *m = mbarrier_at(w, u, lane, row_at(w, u->from[0])[lane], ACCESS_READ);
        mbarrier_state given = {.bits = row_at(w, u->from[1])[lane]};
        uint64_t phase = u->mode ? given.bits : given.fields.phase;
        done |= (lane_mask)((m->phase ^ phase) & 1) << lane;
    }
    predicate_write(w, u->to[0], lanes, done);
    if (done != lanes)
        spin_ask_to_yield(w);
}

static void decode_arrival(decoder *dc, slot address)
{
    slot one = constant(dc, 1), given = has_operand(dc, 2) ? input_as(dc, 2, TY_U32) : one;
    bool expects = modifier(dc, "expect_tx"), drops = dc->op == OP_MBARRIER_ARRIVE_DROP;
    modifier(dc, "noComplete");
    set_result(dc, COMPUTE_AS(dc, step_mbarrier_change, TY_B64, drops, address,
                              expects ? one : given, expects ? given : 0));
}

void decode_mbarrier(decoder *dc)
{
    modifiers_of_memory(dc);
    if (dc->op == OP_MBARRIER_PENDING) {
        set_result(dc, COMPUTE(dc, step_mbarrier_pending, input(dc, 1)));
        return;
    }
    unsigned index = ptx_ops[dc->op].roles[0] == DEF;
    slot address = input_generic_address(dc, index, dc->instr->name->spaces[0]);
    switch (dc->op) {
    case OP_MBARRIER_INIT:
    case OP_MBARRIER_INVAL:
        EMIT(dc, step_mbarrier_init, address, dc->op == OP_MBARRIER_INIT ? input(dc, 1) : 0);
        break;
    case OP_MBARRIER_EXPECT_TX:
        COMPUTE(dc, step_mbarrier_change, address, 0, input(dc, 1));
        break;
    case OP_MBARRIER_COMPLETE_TX:
        COMPUTE(dc, step_mbarrier_change, address, 0, 0, input(dc, 1));
        break;
    case OP_CP_ASYNC_ARRIVE:
        COMPUTE(dc, step_mbarrier_change, address, constant(dc, modifier(dc, "noinc")));
        break;
    case OP_MBARRIER_TEST_WAIT:
    case OP_MBARRIER_TRY_WAIT:
        set_result(dc, TEST_AS(dc, step_mbarrier_test, TY_B64, modifier(dc, "parity"), address,
                               input(dc, 2)));
        break;
    default:
        decode_arrival(dc, address);
    }
}

/* ---- Copies ---- */

/* Copies from[2] bytes of from[1] to from[0], and fills up to `mode` bytes with zeros. */
static void step_copy(warp *w, const uop *u, lane_mask lanes)
{
    const uint64_t *to = row_at(w, u->from[0]), *from = row_at(w, u->from[1]);
    EACH_LANE (lane, lanes) {
        uint32_t size_bytes = MIN((uint32_t)row_at(w, u->from[2])[lane], u->mode);
        uint8_t bytes[BULK_ALIGN] = {0};
        if (size_bytes)
            memcpy(bytes, generic_bytes(w, u, lane, from[lane], size_bytes, u->mode, ACCESS_READ),
                   size_bytes);
        memcpy(generic_bytes(w, u, lane, to[lane], u->mode, u->mode, ACCESS_WRITE), bytes, u->mode);
    }
}

/* The last operand may be a length, a predicate that cancels the read, or a cache policy. */
static slot source_size(decoder *dc, slot whole)
{
    if (!has_operand(dc, 3 + modifier(dc, "L2::cache_hint")))
        return whole;
    const ptx_operand *o = operand(dc, 3);
    if (o->kind == OPND_REG && o->symbol->type == TY_PRED)
        return emit_select(dc, source(dc, o, TY_PRED), 0, whole);
    return source(dc, o, TY_U32);
}

void decode_copy(decoder *dc)
{
    modifiers_of_memory(dc);
    const ptx_space *spaces = dc->instr->name->spaces;
    uint64_t size_bytes = input_literal(dc, 2);
    if (size_bytes != 4 && size_bytes != 8 && size_bytes != BULK_ALIGN)
        decode_reject_type(dc);
    slot to = input_generic_address(dc, 0, spaces[0]);
    slot from = input_generic_address(dc, 1, spaces[1]);
    slot read = source_size(dc, constant(dc, size_bytes));
    EMIT(dc, step_copy, to, from, read)->mode = (uint32_t)size_bytes;
}

/* The same shared address in the block of another rank. */
static uint64_t in_rank(uint64_t address, unsigned rank)
{
    return SHARED_WINDOW + (rank + 1) * (uint64_t)WINDOW_BYTES + address % WINDOW_BYTES;
}

static void reduce_bytes(const uop *u, uint8_t *to, const uint8_t *from, uint32_t size_bytes)
{
    unsigned element_bytes = int_formats[u->type].bits / 8;
    for (uint32_t done = 0; done + element_bytes <= size_bytes; done += element_bytes) {
        uint64_t value = 0;
        memcpy(&value, from + done, element_bytes);
        atomic_apply(atomic_form_of(u, false), to + done, value, 0);
    }
}

static void copy_bulk(warp *w, const uop *u, unsigned lane, uint64_t to, uint64_t signal)
{
    uint32_t size_bytes = (uint32_t)row_at(w, u->from[2])[lane];
    if (!size_bytes)
        return;
    uint64_t from = row_at(w, u->from[1])[lane];
    void *in = generic_bytes(w, u, lane, from, size_bytes, BULK_ALIGN, ACCESS_READ);
    void *out = generic_bytes(w, u, lane, to, size_bytes, BULK_ALIGN,
                              u->type ? ACCESS_UPDATE : ACCESS_WRITE);
    if (u->type)
        reduce_bytes(u, out, in, size_bytes);
    else
        memmove(out, in, size_bytes);
    if (u->from[3])
        mbarrier_change(mbarrier_at(w, u, lane, signal, ACCESS_UPDATE), 0, -(int64_t)size_bytes,
                        false);
}

/* The inputs are the destination, source and size, then any mbarrier, and any mask of ranks. */
static void step_copy_bulk(warp *w, const uop *u, lane_mask lanes)
{
    EACH_LANE (lane, lanes) {
        uint64_t to = row_at(w, u->from[0])[lane], signal = row_at(w, u->from[3])[lane];
        if (!u->from[4])
            copy_bulk(w, u, lane, to, signal);
        for (unsigned rank = 0; rank < CLUSTER_MAX_BLOCKS; rank++)
            if (row_at(w, u->from[4])[lane] >> rank & 1)
                copy_bulk(w, u, lane, in_rank(to, rank), in_rank(signal, rank));
    }
}

void decode_bulk_copy(decoder *dc)
{
    modifiers_of_memory(dc);
    modifier(dc, "bulk_group");
    const ptx_space *spaces = dc->instr->name->spaces;
    slot from[UOP_INPUTS] = {0};
    from[0] = input_generic_address(dc, 0, spaces[0]);
    from[1] = input_generic_address(dc, 1, spaces[1]);
    from[2] = input_as(dc, 2, TY_U32);
    if (modifier(dc, "mbarrier::complete_tx::bytes"))
        from[3] = input_generic_address(dc, 3, spaces[0]);
    if (modifier(dc, "multicast::cluster"))
        from[4] = input_as(dc, 4, TY_U16);
    atomic_op op = dc->op == OP_CP_REDUCE_BULK ? modifier_atomic(dc) : ATOMIC_EXCH;
    if (dc->op == OP_CP_BULK && dc->type != TY_NONE)
        decode_reject_type(dc);
    emit(dc, step_copy_bulk, from)->mode = op;
}

/* st.async and red.async: the plain access, and then a note of its bytes on an mbarrier. */
void decode_async_store(decoder *dc)
{
    if (dc->op == OP_ST_ASYNC)
        decode_store(dc);
    else
        decode_atomic(dc);
    if (!modifier(dc, "mbarrier::complete_tx::bytes"))
        return;
    slot address = input_generic_address(dc, 2, dc->instr->name->spaces[0]);
    uint64_t size_bytes = ptx_type_bits(dc->type) / 8 * dc->instr->name->vector;
    COMPUTE(dc, step_mbarrier_change, address, 0, 0, constant(dc, size_bytes));
}
