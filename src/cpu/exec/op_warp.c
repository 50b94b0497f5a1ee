/* Instructions that exchange values within a warp. Each step finds what the lanes offered in
 * w->exchange, and which of them took part in w->present. */
#include "cpu/exec/decode.h"
#include "cpu/exec/spin.h"

VECTOR_STEP(step_activemask, lanes)

void decode_activemask(decoder *dc)
{
    set_result(dc, COMPUTE(dc, step_activemask, 0));
}

static void step_nanosleep(warp *w, const uop *u, lane_mask lanes)
{
    (void)u, (void)lanes;
    spin_ask_to_yield(w);
}

void decode_nanosleep(decoder *dc)
{
    EMIT(dc, step_nanosleep, 0);
}

/* The operand that names the lanes. The forms from before sm_70 take whichever are together. */
static slot input_members(decoder *dc, unsigned index)
{
    return modifier(dc, "sync") ? input_as(dc, index, TY_B32) : COMPUTE(dc, step_activemask, 0);
}

/* Emits a collective whose results are operand 0, which is `d` or `d|p`. */
static void emit_exchange(decoder *dc, uop_step *step, uint32_t mode, const slot from[UOP_INPUTS])
{
    const ptx_operand *results = operand(dc, 0);
    slot value = target(dc, pair_side(results, 0), BANK_ROW);
    slot flag = target(dc, pair_side(results, 1), BANK_PREDICATE);
    uop *u = emit_control(dc, UOP_COLLECTIVE, step, from);
    u->mode = mode;
    u->to[0] = value;
    u->to[1] = flag;
}

/* A slot of zero would mean that the collective offers nothing. */
static slot offered(decoder *dc, slot value)
{
    return value ? value : emit_copy(dc, value);
}

/* Takes from *left the lanes that name the same members as its first, and gives those members. */
static lane_mask next_group(const warp *w, const uop *u, lane_mask *left, lane_mask *members)
{
    const uint64_t *named = row_at(w, u->from[0]);
    uint64_t first = named[first_lane(*left)];
    lane_mask group = *left & row_find(named, first);
    *left &= ~group;
    *members = (lane_mask)first & w->present;
    return group;
}

/* ---- shfl ---- */

typedef enum { SHUFFLE_UP, SHUFFLE_DOWN, SHUFFLE_BUTTERFLY, SHUFFLE_INDEX } shuffle_mode;

/* Reading a lane that takes no part is undefined, and gives zero here. */
VECTORISED static void step_shfl(warp *w, const uop *u, lane_mask lanes)
{
    const uint64_t *selectors = row_at(w, u->from[2]), *limits = row_at(w, u->from[3]);
    const int64_t is_up = -(u->mode == SHUFFLE_UP), is_down = -(u->mode == SHUFFLE_DOWN);
    const int64_t is_xor = -(u->mode == SHUFFLE_BUTTERFLY), is_index = -(u->mode == SHUFFLE_INDEX);
    uint64_t picks[WARP_LANES], valid = 0;
    FOR_ALL_LANES (lane) {
        int64_t own = (int64_t)lane, b = (int64_t)(selectors[lane] & 31);
        int64_t segment = (int64_t)(limits[lane] >> 8 & 31), first = own & segment;
        int64_t limit = first | ((int64_t)(limits[lane] & 31) & ~segment);
        int64_t pick = (is_up & (own - b)) | (is_down & (own + b)) | (is_xor & (own ^ b)) |
                       (is_index & (first | (b & ~segment)));
        bool in_range = (pick ^ is_up) <= (limit ^ is_up);
        picks[lane] = (uint64_t)(in_range ? pick : own);
        valid |= (uint64_t)in_range << lane;
    }
    const lane_mask present = w->present;
    uint64_t *out = result_row(w, u->to[0], lanes);
    FOR_ALL_LANES (lane)
        out[lane] = w->exchange[picks[lane]] & lane_fill(present, picks[lane]);
    result_commit(w, u->to[0], lanes);
    predicate_write(w, u->to[1], lanes, (lane_mask)valid);
}

void decode_shfl(decoder *dc)
{
    int mode = MODIFIER_AMONG(dc, "up", "down", "bfly", "idx");
    if (mode < 0)
        decode_reject_type(dc);
    slot from[UOP_INPUTS] = {input_members(dc, 4)};
    for (unsigned i = 1; i <= 3; i++)
        from[i] = input(dc, i);
    from[1] = offered(dc, from[1]);
    emit_exchange(dc, step_shfl, (uint32_t)mode, from);
}

/* ---- vote ---- */

/* The members that offered `mode`. */
VECTORISED static void step_ballot(warp *w, const uop *u, lane_mask lanes)
{
    const uint64_t *named = row_at(w, u->from[0]);
    const lane_mask agreeing = row_find(w->exchange, u->mode) & w->present;
    uint64_t *out = result_row(w, u->to[0], lanes);
    FOR_ALL_LANES (lane)
        out[lane] = named[lane] & agreeing;
    result_commit(w, u->to[0], lanes);
}

typedef enum { VOTE_ALL, VOTE_ANY, VOTE_UNIFORM } vote_mode;

static void step_vote(warp *w, const uop *u, lane_mask lanes)
{
    lane_mask ayes = row_find(w->exchange, 1), passed = 0, members;
    for (lane_mask left = lanes; left;) {
        lane_mask group = next_group(w, u, &left, &members);
        bool any = members & ayes, all = !(members & ~ayes);
        if (u->mode == VOTE_ANY ? any : all || (u->mode == VOTE_UNIFORM && !any))
            passed |= group;
    }
    predicate_write(w, u->to[0], lanes, passed);
}

void decode_vote(decoder *dc)
{
    bool is_ballot = modifier(dc, "ballot");
    int mode = is_ballot ? 1 : MODIFIER_AMONG(dc, "all", "any", "uni");
    if (mode < 0)
        decode_reject_type(dc);
    slot members = input_members(dc, 2);
    slot vote = emit_select(dc, input_as(dc, 1, TY_PRED), constant(dc, 1), 0);
    slot result = target(dc, operand(dc, 0), is_ballot ? BANK_ROW : BANK_PREDICATE);
    uop *u = EMIT_COLLECTIVE(dc, is_ballot ? step_ballot : step_vote, members, vote);
    u->mode = (uint32_t)mode;
    u->to[0] = result;
}

/* ---- match, redux and elect ---- */

/* match.all if `mode` is set. */
static void step_match(warp *w, const uop *u, lane_mask lanes)
{
    const uint64_t *named = row_at(w, u->from[0]);
    uint64_t *out = row_at(w, u->to[0]);
    lane_mask unanimous = 0;
    for (lane_mask left = lanes; left;) {
        lane_mask equal = row_find(w->exchange, w->exchange[first_lane(left)]);
        EACH_LANE (lane, left & equal) {
            lane_mask members = (lane_mask)named[lane] & w->present;
            bool all = !(members & ~equal);
            out[lane] = all || !u->mode ? members & equal : 0;
            unanimous |= (lane_mask)all << lane;
        }
        left &= ~equal;
    }
    predicate_write(w, u->to[1], lanes, unanimous);
}

void decode_match(decoder *dc)
{
    slot from[UOP_INPUTS] = {input_members(dc, 2)};
    from[1] = offered(dc, emit_extend(dc, input(dc, 1), dc->type));
    emit_exchange(dc, step_match, MODIFIER_AMONG(dc, "any", "all") == 1, from);
}

typedef enum { REDUCE_ADD, REDUCE_MIN, REDUCE_MAX, REDUCE_AND, REDUCE_OR, REDUCE_XOR } reduction;

static uint64_t reduce(reduction op, int_format f, uint64_t a, uint64_t b)
{
    switch (op) {
    case REDUCE_ADD:
        return a + b;
    case REDUCE_MIN:
        return int_key(f, a) < int_key(f, b) ? a : b;
    case REDUCE_MAX:
        return int_key(f, a) > int_key(f, b) ? a : b;
    case REDUCE_AND:
        return a & b;
    case REDUCE_OR:
        return a | b;
    default:
        return a ^ b;
    }
}

static void step_redux(warp *w, const uop *u, lane_mask lanes)
{
    for (lane_mask left = lanes, members; left;) {
        lane_mask group = next_group(w, u, &left, &members);
        uint64_t total = members ? w->exchange[first_lane(members)] : 0;
        EACH_LANE (lane, members & (members - 1))
            total = reduce((reduction)u->mode, int_formats[u->type], total, w->exchange[lane]);
        EACH_LANE (lane, group)
            row_at(w, u->to[0])[lane] = total;
    }
}

void decode_redux(decoder *dc)
{
    int op = MODIFIER_AMONG(dc, "add", "min", "max", "and", "or", "xor");
    if (op < 0 || !ptx_type_is_integer(dc->type))
        decode_reject_type(dc);
    slot from[UOP_INPUTS] = {input_members(dc, 2)};
    from[1] = offered(dc, input(dc, 1));
    emit_exchange(dc, step_redux, (uint32_t)op, from);
}

static void step_elect(warp *w, const uop *u, lane_mask lanes)
{
    lane_mask leaders = 0;
    EACH_LANE (lane, lanes) {
        lane_mask members = (lane_mask)row_at(w, u->from[0])[lane] & w->present;
        unsigned leader = first_lane(members | lane_bit(lane));
        row_at(w, u->to[0])[lane] = leader;
        leaders |= (lane_mask)(leader == lane) << lane;
    }
    predicate_write(w, u->to[1], lanes, leaders);
}

void decode_elect(decoder *dc)
{
    emit_exchange(dc, step_elect, 0, (const slot[UOP_INPUTS]){input_members(dc, 1)});
}
