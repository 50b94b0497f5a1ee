/* What the constant banks and the special registers hold. */
#include "sass/lift/accesses.h"

enum { POINTER_BYTES = 8, AXES = 3 };

static const char cluster_size[] = "%cluster_size";

node *special_named(lifter *l, const char *name)
{
    return node_shared(l->g, N_SPECIAL, 32, (uintptr_t)name, NULL, NULL, NULL);
}

node *read_special(lifter *l, const char *name)
{
    static const char *const names[][2] = {
        {"SR_TID.X", "%tid.x"},     {"SR_TID.Y", "%tid.y"},     {"SR_TID.Z", "%tid.z"},
        {"SR_CTAID.X", "%ctaid.x"}, {"SR_CTAID.Y", "%ctaid.y"}, {"SR_CTAID.Z", "%ctaid.z"},
        {"SR_LANEID", "%laneid"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_is(name, names[i][0]))
            return special_named(l, names[i][1]);
    if (text_is(name, "SR_CgaCtaId"))
        return block_rank(l);
    if (text_is(name, "SR_CgaSize"))
        return special_named(l, cluster_size);
    if (text_is(name, "SR_SWINHI"))
        return shared_window_high(l);
    return text_is(name, "SRZ") ? l->g->zero : node_unknown(l->g, 32);
}

/* ---- Arguments ---- */

/* The first parameter that ends after this byte; or NULL. */
static const cubin_span *parameter_from(const lifter *l, uint32_t offset_bytes)
{
    size_t first = 0, end = l->kernel->parameters.count;
    while (first < end) {
        const cubin_span *middle = &l->kernel->parameters.at[(first + end) / 2];
        if (middle->offset_bytes + middle->size_bytes <= offset_bytes)
            first = (first + end) / 2 + 1;
        else
            end = (first + end) / 2;
    }
    return first < l->kernel->parameters.count ? &l->kernel->parameters.at[first] : NULL;
}

bool is_in_one_parameter(const lifter *l, argument_place at)
{
    const cubin_span *p = parameter_from(l, at.offset_bytes);
    return p && p->offset_bytes <= at.offset_bytes &&
           at.offset_bytes + at.size_bytes <= p->offset_bytes + p->size_bytes;
}

node *argument_at_place(lifter *l, argument_place at)
{
    node model = {.argument = at};
    return node_shared(l->g, N_ARGUMENT, at.size_bytes > WORD_BYTES ? 64 : 32, model.value, NULL,
                       NULL, NULL);
}

/* A word may hold several small parameters, and padding. */
static node *read_arguments(lifter *l, argument_place at)
{
    graph *g = l->g;
    if (is_in_one_parameter(l, at))
        return argument_at_place(l, at);
    if (at.size_bytes == 1)
        return make_with(g, N_AND, node_unknown(g, 32), UINT8_MAX);
    at.size_bytes /= 2;
    node *low = read_arguments(l, at);
    at.offset_bytes += at.size_bytes;
    return make(g, N_ADD, low, make_with(g, N_SHL, read_arguments(l, at), 8 * at.size_bytes));
}

/* ---- The driver's words ---- */

/* A launch is proved with its static and dynamic shared memory together. */
static node *dynamic_shared_bytes(lifter *l)
{
    return make_with(l->g, N_SUB, special_named(l, "%dynamic_smem_size"), l->kernel->shared_bytes);
}

static node *read_window(lifter *l, uint32_t offset_bytes)
{
    const struct {
        uint32_t offset_bytes;
        ptx_space space;
        uint32_t bytes_before;
    } windows[] = {{l->layout->shared_window, SPACE_SHARED},
                   {l->layout->local_window, SPACE_LOCAL},
                   {l->layout->argument_window, SPACE_PARAM},
                   {l->layout->bank_window, SPACE_PARAM, l->kernel->arguments_offset}};
    for (size_t i = 0; i < COUNT_OF(windows); i++)
        if (windows[i].offset_bytes && offset_bytes - windows[i].offset_bytes < POINTER_BYTES)
            return make_unary(
                l->g, offset_bytes == windows[i].offset_bytes ? N_LOW : N_HIGH,
                make_with(l->g, N_SUB, window_of(l, windows[i].space), windows[i].bytes_before));
    return node_unknown(l->g, 32);
}

static node *read_driver_word(lifter *l, uint32_t offset_bytes)
{
    static const char *const block_size[] = {"%ntid.x", "%ntid.y", "%ntid.z"};
    static const char *const grid_size[] = {"%nctaid.x", "%nctaid.y", "%nctaid.z"};
    /* The last two hold the address of the grid barrier's workspace. */
    static const char *const environment[] = {"%envreg0", "%envreg1", "%envreg2"};
    const bank_layout *at = l->layout;
    if (offset_bytes - at->block_size < AXES * WORD_BYTES)
        return special_named(l, block_size[(offset_bytes - at->block_size) / WORD_BYTES]);
    if (offset_bytes - at->grid_size < AXES * WORD_BYTES)
        return special_named(l, grid_size[(offset_bytes - at->grid_size) / WORD_BYTES]);
    if (offset_bytes - at->environment < COUNT_OF(environment) * WORD_BYTES)
        return special_named(l, environment[(offset_bytes - at->environment) / WORD_BYTES]);
    if (offset_bytes == at->stack_top)
        return stack_top(l);
    if (offset_bytes == at->dynamic_shared_bytes)
        return dynamic_shared_bytes(l);
    return read_window(l, offset_bytes);
}

/* ---- Addresses ---- */

static int compare_to_address(const void *offset_bytes, const void *address)
{
    uint32_t x = *(const uint32_t *)offset_bytes,
             y = ((const cubin_address *)address)->offset_bytes;
    return (x > y) - (x < y);
}

static node *read_address_word(lifter *l, uint32_t offset_bytes)
{
    const cubin_addresses *all = &l->kernel->addresses;
    uint32_t start = offset_bytes / POINTER_BYTES * POINTER_BYTES;
    const cubin_address *found =
        all->count ? bsearch(&start, all->at, all->count, sizeof *found, compare_to_address) : NULL;
    if (!found || found->symbol->kind == CUBIN_CONSTANT)
        return node_unknown(l->g, 32);
    node *address =
        found->symbol->kind == CUBIN_GLOBAL
            ? address_of(l, variable_for(l, found->symbol), 64)
            : node_shared(l->g, N_FUNCTION, 64, (uintptr_t)found->symbol, NULL, NULL, NULL);
    address = make_with(l->g, N_ADD, address, found->addend);
    return make_unary(l->g, offset_bytes == start ? N_LOW : N_HIGH, address);
}

node *read_bank(lifter *l, unsigned bank, uint32_t offset_bytes, unsigned size_bytes)
{
    uint32_t start = l->kernel->arguments_offset;
    bool is_aligned = offset_bytes % size_bytes == 0;
    if (bank == BANK_ARGUMENTS && is_aligned && offset_bytes >= start)
        return read_arguments(l, (argument_place){offset_bytes - start, size_bytes});
    if (bank == BANK_ARGUMENTS && is_aligned && size_bytes == WORD_BYTES)
        return read_driver_word(l, offset_bytes);
    if (bank == BANK_ADDRESSES && is_aligned && size_bytes == WORD_BYTES)
        return read_address_word(l, offset_bytes);
    if (bank == BANK_TABLES && (uint64_t)offset_bytes + size_bytes <= l->kernel->tables.length) {
        uint32_t value = 0;
        memcpy(&value, l->kernel->tables.at + offset_bytes, size_bytes);
        return make_word(l->g, value);
    }
    return make_field(l->g, node_unknown(l->g, 32), 0, 8 * size_bytes, false);
}

/* ---- Loads ---- */

void load_fixed(lifter *l, unsigned bank, uint32_t offset_bytes)
{
    unsigned size_bytes = l->instr->access_bytes;
    for (unsigned at = 0; at < size_bytes; at += WORD_BYTES) {
        node *x = read_bank(l, bank, offset_bytes + at, MIN(size_bytes, WORD_BYTES));
        if (size_bytes < WORD_BYTES && loads_signed(l->instr))
            x = make_field(l->g, x, 0, 8 * size_bytes, true);
        write_result(l, at / WORD_BYTES, x);
    }
}

/* These take the bank from the index too. */
static bool has_other_mode(const sass_instr *instr)
{
    return sass_has(instr, "IL") || sass_has(instr, "IS") || sass_has(instr, "ISL");
}

/* From sm_100 on, the driver keeps some of its words once for each way to launch a cluster. */
static bool is_by_cluster_size(lifter *l, const sass_operand *x, const node *index)
{
    return x->bank == BANK_ARGUMENTS && x->value < l->kernel->arguments_offset &&
           node_has_constant(index, N_MUL) && index->in[0] == special_named(l, cluster_size);
}

/* The assembler itself keeps an index inside its tables. */
void lift_constant_load(lifter *l)
{
    const sass_operand *x = l->uses[0];
    if (!x || x->kind != OPERAND_CONSTANT || !l->instr->access_bytes || has_other_mode(l->instr)) {
        add_unknown_access(l);
        return;
    }
    node *index = read_register(l, x->reg, 0);
    if (is_by_cluster_size(l, x, index))
        index = l->g->zero;
    bool is_fixed = index->op == N_CONSTANT;
    node *in_variable = x->bank == BANK_VARIABLES ? constant_address(l, index, x->value) : NULL;
    if (in_variable) {
        add_load(l, "ld.const", in_variable, !is_fixed);
    } else if (is_fixed) {
        load_fixed(l, x->bank, index->value + x->value);
    } else if (x->bank == BANK_ARGUMENTS) {
        node *offset = make_with(l->g, N_ADD, index, x->value - l->kernel->arguments_offset);
        add_load(l, "ld.param", make(l->g, N_ADD, address_of(l, l->arguments, 32), offset), true);
    } else if (x->bank != BANK_TABLES) {
        add_unknown_access(l);
    }
}
