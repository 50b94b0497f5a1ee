/* Finds the predicates, uniform registers, barriers and scoreboards that added code can use. */
#include "sass/patch/patcher.h"

enum { BARRIERS = 16 };

bool registers_overlap(sass_register a, sass_register b)
{
    return sass_is_real(b) && a.file == b.file && a.number < b.number + b.count &&
           b.number < a.number + a.count;
}

typedef struct {
    sass_register wanted;
    bool names, writes;
} register_search;

static void search_register(sass_register r, bool is_def, void *context)
{
    register_search *s = context;
    s->names |= registers_overlap(r, s->wanted);
    s->writes |= registers_overlap(r, s->wanted) && is_def;
}

static register_search search(const sass_instr *instr, sass_register r)
{
    register_search s = {r};
    sass_visit_registers(instr, search_register, &s);
    return s;
}

bool writes_register(const sass_instr *instr, sass_register r)
{
    return search(instr, r).writes;
}

bool names_register(const sass_instr *instr, sass_register r)
{
    return search(instr, r).names;
}

typedef struct {
    uint8_t read, written; /* predicates */
    uint64_t uniforms;
    unsigned barriers, uniform_predicates;
} footprint;

static void note_register(sass_register r, bool is_def, void *context)
{
    footprint *f = context;
    if (r.file == FILE_P)
        *(is_def ? &f->written : &f->read) |= 1U << r.number;
    else if (r.file == FILE_B)
        f->barriers |= 1U << r.number;
    else if (r.file == FILE_UP)
        f->uniform_predicates |= 1U << r.number;
    for (unsigned i = 0; r.file == FILE_UR && i < r.count; i++)
        f->uniforms |= r.number + i < UNIFORM_REGISTERS ? UINT64_C(1) << (r.number + i) : 0;
}

static bool update_live(const sass_code *code, const sass_block *b, const footprint *footprints,
                        uint8_t *live)
{
    uint8_t now = 0, before = live[b->first];
    VEC_EACH (next, b->successors)
        now |= live[code->blocks.at[*next].first];
    for (uint32_t i = b->end; i-- > b->first;) {
        uint8_t killed = sass_is_guarded(&code->instrs[i]) ? 0 : footprints[i].written;
        live[i] = now = (now & ~killed) | footprints[i].read;
    }
    return now != before;
}

static uint8_t *find_live_predicates(arena *mem, const sass_code *code, const footprint *footprints)
{
    uint8_t *live = arena_alloc(mem, code->count + 1);
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = code->blocks.count; i--;)
            changed |= update_live(code, &code->blocks.at[i], footprints, live);
    }
    return live;
}

static unsigned least_used_uniforms(uint64_t used)
{
    const uint64_t window = (1 << ROUTINE_UNIFORMS) - 1;
    unsigned best = ROUTINE_FIRST_UNIFORM;
    for (unsigned first = best; first + ROUTINE_UNIFORMS <= UNIFORM_REGISTERS; first += 4)
        if (__builtin_popcountll(used >> first & window) <=
            __builtin_popcountll(used >> best & window))
            best = first;
    return best;
}

static unsigned least_used_scoreboard(const sass_code *code)
{
    uint32_t counts[SASS_NO_SCOREBOARD + 1] = {0};
    for (uint32_t i = 0; i < code->count; i++)
        counts[sass_get(code->instrs[i].word, SASS_WRITE_SCOREBOARD)]++;
    unsigned best = 0;
    for (unsigned s = 0; s < SASS_SCOREBOARDS; s++)
        best = counts[s] <= counts[best] ? s : best;
    return best;
}

static bool sets_stack_pointer(const sass_instr *instr, const bank_layout *layout)
{
    const sass_operand *from = &instr->operands[instr->op == SASS_IMAD ? 3 : 1];
    return !sass_is_guarded(instr) &&
           writes_register(instr, (sass_register){FILE_R, STACK_POINTER, 1}) &&
           from->kind == OPERAND_CONSTANT && from->bank == BANK_ARGUMENTS &&
           from->value == layout->stack_top;
}

static bool is_matrix_group(sass_op op)
{
    return op == SASS_HGMMA || op == SASS_IGMMA || op == SASS_QGMMA || op == SASS_BGMMA;
}

/* A function's address is read as c[4][R2], just after a move of its offset to R2. */
static bool find_read_offset(const sass_code *code, uint32_t at, const sass_operand *x,
                             int64_t *offset_bytes)
{
    *offset_bytes = x->value;
    if (!sass_is_real(x->reg))
        return true;
    for (uint32_t i = at; i-- > code->blocks.at[code->block_of[at]].first;) {
        const sass_instr *move = &code->instrs[i];
        if (!writes_register(move, x->reg))
            continue;
        *offset_bytes += move->operands[1].value;
        return move->op == SASS_MOV && !sass_is_guarded(move) &&
               move->operands[1].kind == OPERAND_IMMEDIATE;
    }
    return false;
}

/* Cooperative groups keep their scratch space there. */
static bool reads_reserved_offset(const sass_operand *x, const bank_layout *layout)
{
    return x->kind == OPERAND_CONSTANT && x->bank == BANK_ARGUMENTS &&
           (x->value == layout->reserved_shared[0] || x->value == layout->reserved_shared[1]);
}

bool reads_constants_address(const sass_operand *x, const bank_layout *layout)
{
    return x->kind == OPERAND_CONSTANT && x->bank == BANK_ARGUMENTS && !sass_is_real(x->reg) &&
           (uint64_t)x->value - layout->constants < PAIR_BYTES;
}

static void note_addresses(const sass_code *code, uint32_t at, usage *out)
{
    const sass_instr *instr = &code->instrs[at];
    const cubin_addresses *all = &code->kernel->addresses;
    for (const sass_operand *x = instr->operands; x < instr->operands + instr->operand_count; x++) {
        out->uses_reserved_shared |= reads_reserved_offset(x, bank_layout_of(code->sm));
        out->reads_constants |= x->kind == OPERAND_CONSTANT && x->bank == BANK_VARIABLES;
        out->reads_constants |= reads_constants_address(x, bank_layout_of(code->sm));
        if (x->kind != OPERAND_CONSTANT || x->bank != BANK_ADDRESSES)
            continue;
        int64_t offset_bytes;
        bool is_known = find_read_offset(code, at, x, &offset_bytes);
        for (size_t i = 0; i < all->count; i++) {
            const cubin_address *entry = &all->at[i];
            if (is_known && entry->offset_bytes != offset_bytes / PAIR_BYTES * PAIR_BYTES)
                continue;
            out->reads_address[i] = true;
            out->calls_outside |= entry->symbol->kind == CUBIN_EXTERNAL &&
                                  !text_is(entry->symbol->name, "__assertfail");
        }
    }
}

static bool finishes_late(const sass_instr *instr)
{
    return sass_get(instr->word, SASS_WRITE_SCOREBOARD) != SASS_NO_SCOREBOARD ||
           instr->access_bytes || instr->op == SASS_SHFL || instr->op == SASS_DSETP;
}

static void note_instruction(const sass_instr *instr, usage *out)
{
    out->has_clusters |= instr->op == SASS_UCGABAR_ARV || instr->op == SASS_UCGABAR_WAIT;
    out->has_atomics |= instr->op == SASS_ATOM || instr->op == SASS_ATOMG ||
                        instr->op == SASS_RED || instr->op == SASS_REDG;
    if (instr->op == SASS_USETMAXREG)
        out->trades_registers = true;
}

status usage_find(arena *mem, const sass_code *code, usage *out, diag *d)
{
    *out = (usage){.scoreboard = least_used_scoreboard(code)};
    footprint *footprints = ARENA_ARRAY(mem, footprint, code->count);
    out->reads_address = ARENA_ARRAY(mem, bool, code->kernel->addresses.count + 1);
    unsigned barriers = 0, uniform_predicates = 0;
    for (uint32_t i = 0; i < code->count; i++) {
        if (code->block_of[i] == SASS_UNREACHED)
            continue;
        sass_visit_registers(&code->instrs[i], note_register, &footprints[i]);
        note_instruction(&code->instrs[i], out);
        note_addresses(code, i, out);
        out->uses_stack |=
            i && names_register(&code->instrs[i], (sass_register){FILE_R, STACK_POINTER, 1});
        out->late_predicates |= finishes_late(&code->instrs[i]) ? footprints[i].written : 0;
        out->uniforms |= footprints[i].uniforms;
        barriers |= footprints[i].barriers;
        uniform_predicates |= footprints[i].uniform_predicates;
        /* It runs on in the background, so its registers cannot be saved and restored. */
        if (is_matrix_group(code->instrs[i].op) &&
            code->instrs[i].operands[0].reg.number < ROUTINE_REGISTERS)
            return DIAG(d, ST_UNSUPPORTED, "its wgmma uses the registers that a test needs");
    }
    if (barriers == (1 << BARRIERS) - 1)
        return DIAG(d, ST_UNSUPPORTED, "it leaves no convergence barrier for a test");
    if (!sets_stack_pointer(code->instrs, bank_layout_of(code->sm)))
        return DIAG(d, ST_UNSUPPORTED, "it does not keep a stack pointer");
    out->barrier = __builtin_ctz(~barriers);
    out->spare_uniform = __builtin_ctzll(~out->uniforms & -(UINT64_C(1) << ROUTINE_FIRST_UNIFORM));
    if (code->sm >= 100 && out->spare_uniform == UNIFORM_REGISTERS)
        return DIAG(d, ST_UNSUPPORTED, "it leaves no uniform register for a test");
    out->spare_uniform_predicate = __builtin_ctz(~uniform_predicates);
    out->routine_uniform = least_used_uniforms(out->uniforms);
    out->live_predicates = find_live_predicates(mem, code, footprints);
    return ST_OK;
}
