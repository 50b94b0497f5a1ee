/* Loads, stores and fences. Each lane's access is one host access of up to 16 bytes, so that other
 * workers never see half of it: CUB publishes a flag and a value in one vector. */
#include "cpu/exec/access.h"
#include "cpu/exec/decode.h"
#include "cpu/exec/spin.h"

enum { MAX_ACCESS_BYTES = 16, MAX_ELEMENTS = 8, CACHE_LINE_BYTES = 64 };

/* In a micro-operation's mode: threads may communicate by this access. */
enum { MODE_ORDERED = 1 };

/* What one lane loads or stores, from its lowest bit up. */
typedef struct {
    _Alignas(ROW_ALIGN) uint64_t words[2][WARP_LANES];
} payload;

static access_form form_of(const uop *u, access_kind kind)
{
    uint32_t size_bytes = int_formats[u->type].bits / 8 * u->count;
    return (access_form){(ptx_space)u->space, size_bytes, size_bytes, kind};
}

static inline bool is_one_lane(lane_mask lanes)
{
    return !(lanes & (lanes - 1));
}

/* Calls an inline function with the size as a constant, so that its loop is compiled for each. */
#define BY_SIZE(function, size_bytes, ...)          \
    ((size_bytes) == 4   ? function(4, __VA_ARGS__) \
     : (size_bytes) == 8 ? function(8, __VA_ARGS__) \
     : (size_bytes) == 2 ? function(2, __VA_ARGS__) \
                         : function(1, __VA_ARGS__))

/* ---- Loads ---- */

ALWAYS_INLINE void load_words(size_t size_bytes, const uint64_t *host, uint64_t *restrict out)
{
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        out[lane] = load_word(size_bytes, host_pointer(host[lane]));
}

static void load_quads(const uint64_t *host, payload *out)
{
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        quad both = quad_load(host_pointer(host[lane]));
        out->words[0][lane] = both[0];
        out->words[1][lane] = both[1];
    }
}

static void note_ordered_load(warp *w, lane_mask lanes, const uint64_t *host,
                              const uint64_t *values)
{
    atomic_thread_fence(memory_order_acquire);
    EACH_LANE (lane, lanes)
        spin_observe(w, host[lane], values[lane]);
}

ALWAYS_INLINE void load_half(size_t size_bytes, const uint8_t *start, uint64_t step,
                             uint64_t *restrict out)
{
    if (step == 0)
        FOR_HALF_LANES (lane)
            out[lane] = load_word(size_bytes, start);
    else if (step == size_bytes)
        FOR_HALF_LANES (lane)
            out[lane] = load_word(size_bytes, start + lane * size_bytes);
    else
        FOR_HALF_LANES (lane)
            out[lane] = load_word(size_bytes, start + lane * step);
}

/* The next warp probably reads on from where this one ends. */
static inline void prefetch_after(progression at, uint32_t size_bytes)
{
    const uintptr_t next = (uintptr_t)at.starts[1] + (size_t)HALF_LANES * size_bytes;
    if (at.step == size_bytes) {
        __builtin_prefetch(host_pointer(next));
        __builtin_prefetch(host_pointer(next + CACHE_LINE_BYTES));
    }
}

/* For one element that needs no sign extension. */
VECTORISED static void step_load_plain(warp *w, const uop *u, lane_mask lanes)
{
    const uint64_t *base = row_at(w, u->from[0]);
    access_form form = form_of(u, ACCESS_READ);
    uint64_t *out = result_row(w, u->to[0], lanes);
    progression at;
    if (lanes == ALL_LANES && access_progression(w, base, u->immediate, form, &at)) {
        prefetch_after(at, form.size_bytes);
        for (size_t half = 0; half < 2; half++)
            BY_SIZE(load_half, form.size_bytes, at.starts[half], at.step, out + half * HALF_LANES);
    } else if (is_one_lane(lanes)) {
        unsigned lane = first_lane(lanes);
        const uint8_t *from = access_lane(w, u, lane, base[lane] + (uint64_t)u->immediate, form);
        row_at(w, u->to[0])[lane] = load_word(form.size_bytes, from);
    } else {
        _Alignas(ROW_ALIGN) uint64_t host[WARP_LANES];
        access_lanes(w, u, lanes, base, u->immediate, form, host);
        BY_SIZE(load_words, form.size_bytes, host, out);
        result_commit(w, u->to[0], lanes);
    }
}

VECTORISED static void step_load(warp *w, const uop *u, lane_mask lanes)
{
    _Alignas(ROW_ALIGN) uint64_t host[WARP_LANES];
    payload loaded;
    access_form form = form_of(u, ACCESS_READ);
    access_lanes(w, u, lanes, row_at(w, u->from[0]), u->immediate, form, host);
    if (form.size_bytes == MAX_ACCESS_BYTES)
        load_quads(host, &loaded);
    else
        BY_SIZE(load_words, form.size_bytes, host, loaded.words[0]);
    if (u->mode & MODE_ORDERED)
        note_ordered_load(w, lanes, host, loaded.words[0]);

    const int_format f = int_formats[u->type];
    for (unsigned i = 0; i < u->count; i++) {
        const uint64_t *words = loaded.words[i * f.bits / 64], shift = i * f.bits % 64;
        uint64_t *out = result_row(w, u->to[i], lanes);
        FOR_ALL_LANES (lane)
            out[lane] = int_extend(f, words[lane] >> shift);
        result_commit(w, u->to[i], lanes);
    }
}

/* A kernel's argument, at offset `immediate`. */
VECTORISED static void step_load_argument(warp *w, const uop *u, lane_mask lanes)
{
    const int_format f = int_formats[u->type];
    uint64_t word;
    memcpy(&word, warp_grid(w)->arguments + u->immediate, sizeof word);
    const uint64_t value = int_extend(f, word);
    uint64_t *out = result_row(w, u->to[0], lanes);
    FOR_ALL_LANES (lane)
        out[lane] = value;
    result_commit(w, u->to[0], lanes);
}

/* ---- Stores ---- */

ALWAYS_INLINE void store_words(size_t size_bytes, const uint64_t *host, lane_mask lanes,
                               const uint64_t *words)
{
    EACH_LANE (lane, lanes)
        store_word(size_bytes, host_pointer(host[lane]), words[lane]);
}

ALWAYS_INLINE void store_half(size_t size_bytes, uint8_t *start, uint64_t step,
                              const uint64_t *restrict words)
{
    if (step == size_bytes)
        FOR_HALF_LANES (lane)
            store_word(size_bytes, start + lane * size_bytes, words[lane]);
    else
        FOR_HALF_LANES (lane)
            store_word(size_bytes, start + lane * step, words[lane]);
}

static inline void pack_elements(const warp *w, const uop *u, payload *out)
{
    const int_format f = int_formats[u->type];
    for (unsigned i = 0; i < u->count; i++) {
        const uint64_t *element = row_at(w, u->from[1 + i]), shift = i * f.bits % 64;
        uint64_t *words = out->words[i * f.bits / 64];
        FOR_ALL_LANES (lane)
            words[lane] |= (element[lane] & f.mask) << shift;
    }
}

VECTORISED static void step_store_scalar(warp *w, const uop *u, lane_mask lanes)
{
    const uint64_t *base = row_at(w, u->from[0]), *words = row_at(w, u->from[1]);
    access_form form = form_of(u, ACCESS_WRITE);
    atomic_thread_fence(memory_order_release);
    progression at;
    if (lanes == ALL_LANES && access_progression(w, base, u->immediate, form, &at)) {
        for (size_t half = 0; half < 2; half++)
            BY_SIZE(store_half, form.size_bytes, at.starts[half], at.step,
                    words + half * HALF_LANES);
        return;
    }
    _Alignas(ROW_ALIGN) uint64_t host[WARP_LANES];
    unsigned lane = first_lane(lanes);
    if (is_one_lane(lanes))
        host[lane] = (uintptr_t)access_lane(w, u, lane, base[lane] + (uint64_t)u->immediate, form);
    else
        access_lanes(w, u, lanes, base, u->immediate, form, host);
    BY_SIZE(store_words, form.size_bytes, host, lanes, words);
}

VECTORISED static void step_store_vector(warp *w, const uop *u, lane_mask lanes)
{
    _Alignas(ROW_ALIGN) uint64_t host[WARP_LANES];
    access_form form = form_of(u, ACCESS_WRITE);
    access_lanes(w, u, lanes, row_at(w, u->from[0]), u->immediate, form, host);
    atomic_thread_fence(memory_order_release);
    payload packed = {0};
    pack_elements(w, u, &packed);
    if (form.size_bytes < MAX_ACCESS_BYTES) {
        BY_SIZE(store_words, form.size_bytes, host, lanes, packed.words[0]);
        return;
    }
    _Alignas(ROW_ALIGN) uint64_t pairs[WARP_LANES][2];
    FOR_ALL_LANES (lane) {
        pairs[lane][0] = packed.words[0][lane];
        pairs[lane][1] = packed.words[1][lane];
    }
    EACH_LANE (lane, lanes)
        quad_store(host_pointer(host[lane]), quad_load(pairs[lane]));
}

/* ---- Parameters of calls, of which a checked program passes many ---- */

/* Where the first lane's stack has the word; NULL unless all lanes have it at the same depth. */
static inline uint8_t *parameter_of(warp *w, const uop *u, lane_mask lanes, uint32_t size_bytes)
{
    const uint64_t *base = row_at(w, u->from[0]), first = base[first_lane(lanes)];
    uint64_t room = warp_grid(w)->stack_bytes;
    uint64_t offset = first + (uint64_t)u->immediate - (WINDOW_BYTES - room);
    bool is_plain = w->stack && offset < room && !(offset & (size_bytes - 1));
    return is_plain && !(lanes & ~row_find(base, first)) ? (uint8_t *)w->stack + offset : NULL;
}

ALWAYS_INLINE void load_strided(size_t size_bytes, const uint8_t *start, size_t step,
                                lane_mask lanes, uint64_t *out)
{
    EACH_LANE (lane, lanes)
        out[lane] = load_word(size_bytes, start + lane * step);
}

ALWAYS_INLINE void store_strided(size_t size_bytes, uint8_t *start, size_t step, lane_mask lanes,
                                 const uint64_t *words)
{
    EACH_LANE (lane, lanes)
        store_word(size_bytes, start + lane * step, words[lane]);
}

VECTORISED static void step_load_parameter(warp *w, const uop *u, lane_mask lanes)
{
    uint32_t size_bytes = form_of(u, ACCESS_READ).size_bytes;
    const uint8_t *start = parameter_of(w, u, lanes, size_bytes);
    if (start)
        BY_SIZE(load_strided, size_bytes, start, warp_grid(w)->stack_bytes, lanes,
                row_at(w, u->to[0]));
    else
        step_load_plain(w, u, lanes);
}

VECTORISED static void step_store_parameter(warp *w, const uop *u, lane_mask lanes)
{
    uint32_t size_bytes = form_of(u, ACCESS_WRITE).size_bytes;
    uint8_t *start = parameter_of(w, u, lanes, size_bytes);
    if (start)
        BY_SIZE(store_strided, size_bytes, start, warp_grid(w)->stack_bytes, lanes,
                row_at(w, u->from[1]));
    else
        step_store_scalar(w, u, lanes);
}

static bool is_of_call(const decoder *dc, address_operand at)
{
    return dc->instr->name->spaces[0] == SPACE_PARAM && at.space == SPACE_LOCAL;
}

/* ---- Decoding ---- */

uop *emit_access(decoder *dc, uop_step *step, address_operand at, ptx_type type, unsigned count)
{
    uop *u = EMIT(dc, step, at.base);
    u->immediate = at.offset;
    u->space = (uint8_t)at.space;
    u->type = (uint8_t)type;
    u->count = (uint8_t)count;
    return u;
}

void emit_load(decoder *dc, address_operand at, ptx_type type, slot to)
{
    emit_access(dc, step_load_plain, at, type, 1)->to[0] = to;
}

void emit_store(decoder *dc, address_operand at, ptx_type type, slot value)
{
    emit_access(dc, step_store_scalar, at, type, 1)->from[1] = value;
}

/* The elements of an access, and how many of them each micro-operation moves. */
typedef struct {
    ptx_type type;
    unsigned element_bytes, count, at_once;
} access_shape;

static access_shape shape_of(decoder *dc)
{
    access_shape s = {.type = dc->type == TY_B128 ? TY_B64 : dc->type};
    s.element_bytes = ptx_type_bits(s.type) / 8;
    s.count = dc->type == TY_B128 ? 2 : MIN(dc->instr->name->vector, MAX_ELEMENTS);
    if (!s.element_bytes) {
        decode_reject_type(dc);
        s.element_bytes = 1;
    }
    s.at_once = MIN(MIN(s.count, UOP_RESULTS), MAX_ACCESS_BYTES / s.element_bytes);
    return s;
}

/* False if the address is not a constant place among the kernel's arguments. */
static bool load_arguments(decoder *dc, access_shape s, const slot *to)
{
    const ptx_operand *address = operand(dc, 1);
    if (!dc->routine->function->is_kernel || address->kind != OPND_ADDRESS ||
        address->items[0].kind != OPND_SYMBOL)
        return false;
    const stack_home *home = intmap_get(&dc->homes, (uintptr_t)address->items[0].symbol);
    if (!home || home->row != ROW_ARGUMENTS)
        return false;
    uint64_t offset = home->offset + (uint64_t)address->items[0].value + (uint64_t)address->value;
    if (offset >= dc->kernel->attributes.param_bytes)
        return false;
    for (unsigned i = 0; i < s.count; i++) {
        address_operand at = {0, (int64_t)(offset + i * s.element_bytes), SPACE_PARAM};
        emit_access(dc, step_load_argument, at, s.type, 1)->to[0] = to[i];
    }
    return true;
}

void decode_load(decoder *dc)
{
    bool ordered = modifiers_of_memory(dc);
    access_shape s = shape_of(dc);
    slot to[MAX_ELEMENTS];
    targets(dc, operand(dc, 0), to, s.count);
    if (load_arguments(dc, s, to))
        return;
    address_operand at = input_address(dc, 1, dc->instr->name->spaces[0]);
    if (s.count > s.at_once)
        at.base = emit_copy(dc, at.base); /* the first part may overwrite it */
    bool plain = s.count == 1 && !ordered && (!int_formats[s.type].sign || s.type == TY_S64);
    uop_step *step = is_of_call(dc, at) ? step_load_parameter : step_load_plain;
    for (unsigned done = 0; done < s.count; done += s.at_once) {
        uop *u = emit_access(dc, plain ? step : step_load, at, s.type, s.at_once);
        u->mode = ordered ? MODE_ORDERED : 0;
        memcpy(u->to, to + done, s.at_once * sizeof(slot));
        at.offset += (int64_t)s.at_once * s.element_bytes;
    }
}

void decode_store(decoder *dc)
{
    modifiers_of_memory(dc);
    access_shape s = shape_of(dc);
    slot from[MAX_ELEMENTS];
    sources(dc, operand(dc, 1), s.type, from, s.count);
    address_operand at = input_address(dc, 0, dc->instr->name->spaces[0]);
    uop_step *step = is_of_call(dc, at) ? step_store_parameter : step_store_scalar;
    for (unsigned done = 0; done < s.count; done += s.at_once) {
        uop *u = emit_access(dc, s.at_once == 1 ? step : step_store_vector, at, s.type, s.at_once);
        memcpy(u->from + 1, from + done, s.at_once * sizeof(slot));
        at.offset += (int64_t)s.at_once * s.element_bytes;
    }
}

/* ---- Fences ---- */

static void step_fence(warp *w, const uop *u, lane_mask lanes)
{
    (void)u, (void)lanes;
    atomic_thread_fence(memory_order_seq_cst);
    spin_observe(w, 0, 0);
}

void decode_fence(decoder *dc)
{
    decode_nothing(dc);
    EMIT(dc, step_fence, 0);
}
