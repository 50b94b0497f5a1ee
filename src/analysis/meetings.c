/* Finds where a function's meetings are, and the ways round them. */
#include "analysis/meetings.h"

#include "analysis/memory_model.h"

const ptx_operand *member_mask(const ptx_instr *instr)
{
    ptx_op op = ptx_opcode(instr);
    bool exchanges =
        op == OP_SHFL || op == OP_VOTE || op == OP_MATCH || op == OP_REDUX || op == OP_ELECT;
    bool names_lanes = exchanges ? ptx_has(instr, "sync") : sync_kind_of(instr) == SYNC_WARP;
    return names_lanes && instr->operand_count ? &instr->operands[instr->operand_count - 1] : NULL;
}

bool is_meeting(const ptx_instr *instr, meeting_scope scope)
{
    return scope == MEETING_OF_WARP ? member_mask(instr) != NULL
                                    : sync_kind_of(instr) == SYNC_BLOCK;
}

bool callees_meet(const program *p, meeting_scope scope)
{
    VEC_EACH (r, p->routines)
        if (!(*r)->f->is_kernel)
            PTX_EACH_INSTR (instr, (*r)->f)
                if (is_meeting(instr, scope))
                    return true;
    return false;
}

/* Marks all that a block leads to, or that leads to it, unless that has a mark. */
static void flood(arena *mem, block *from, bool goes_back, uint32_t *marks, uint32_t stamp)
{
    block_list pending = {0};
    VEC_PUSH(mem, pending, from);
    while (pending.count) {
        const block *b = VEC_POP(pending);
        if (marks[b->index])
            continue;
        marks[b->index] = stamp;
        const block_list *neighbours = goes_back ? &b->preds : &b->succs;
        VEC_EACH (next, *neighbours)
            if (!marks[(*next)->index])
                VEC_PUSH(mem, pending, *next);
    }
}

static bool does_work(const block *b)
{
    BLOCK_EACH_INSTR (instr, b) {
        ptx_op op = ptx_opcode(instr);
        ptx_space space = instr->name->spaces[0];
        if ((op == OP_ST || op == OP_ATOM || op == OP_RED) && space != SPACE_PARAM &&
            space != SPACE_LOCAL)
            return true;
    }
    return false;
}

/* For each block: 1 + the last block with a meeting that leads to some work which it leads to. */
static uint32_t *find_shared_work(arena *mem, const cfg *g, const meeting_map *map)
{
    size_t count = g->blocks.count;
    uint32_t *last_before = ARENA_ARRAY(mem, uint32_t, count);
    block_list *work = ARENA_ARRAY(mem, block_list, count + 1);
    for (size_t i = count; i--;)
        if (map->has_one[i])
            flood(mem, g->blocks.at[i], false, last_before, i + 1);
    VEC_EACH (b, g->blocks)
        if (does_work(*b))
            VEC_PUSH(mem, work[last_before[(*b)->index]], *b);
    uint32_t *found = ARENA_ARRAY(mem, uint32_t, count);
    for (size_t stamp = count; stamp; stamp--)
        VEC_EACH (b, work[stamp])
            flood(mem, *b, true, found, stamp);
    return found;
}

static void find_bypasses(arena *mem, const cfg *g, const meeting_map *map)
{
    const uint32_t *shared_work = find_shared_work(mem, g, map);
    VEC_EACH (from, g->blocks) {
        bool goes_on = false, goes_back = false;
        VEC_EACH (next, (*from)->succs) {
            goes_on |= map->leads_to_one[(*next)->index];
            goes_back |= (*from)->loop && map->leads_to_one[(*next)->index] &&
                         loop_contains((*from)->loop, *next);
        }
        VEC_EACH (next, (*from)->succs) {
            uint32_t i = (*next)->index;
            if (goes_on && !map->leads_to_one[i])
                map->is_bypass[i] |= shared_work[i] > (goes_back ? 0 : (*from)->index + 1);
        }
    }
}

meeting_map meetings_map(arena *mem, const routine *r, meeting_scope scope, bool calls_meet)
{
    size_t count = r->cfg.blocks.count;
    meeting_map map = {ARENA_ARRAY(mem, bool, count), ARENA_ARRAY(mem, bool, count),
                       ARENA_ARRAY(mem, bool, count)};
    uint32_t *is_before = ARENA_ARRAY(mem, uint32_t, count);
    VEC_EACH (b, r->cfg.blocks) {
        BLOCK_EACH_INSTR (instr, *b)
            map.has_one[(*b)->index] |=
                is_meeting(instr, scope) ||
                (calls_meet && ptx_opcode(instr) == OP_CALL && !external_callee(instr));
        if (map.has_one[(*b)->index])
            flood(mem, *b, true, is_before, true);
    }
    for (size_t i = 0; i < count; i++)
        map.leads_to_one[i] = is_before[i];
    find_bypasses(mem, &r->cfg, &map);
    return map;
}
