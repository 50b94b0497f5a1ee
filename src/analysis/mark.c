/* Reads the name of a mark. */
#include "analysis/program.h"

/* Steps over one of the words and the underscore after it; yields its index, or -1. */
static int take_word(const char **at, const char *const *words, int count)
{
    for (int i = 0; i < count; i++) {
        size_t length = strlen(words[i]);
        if (strncmp(*at, words[i], length) == 0 && (*at)[length] == '_') {
            *at += length + 1;
            return i;
        }
    }
    return -1;
}

bool mark_of_call(const ptx_instr *instr, mark *out)
{
#define X(id, spelling) spelling,
    static const char *const objects[] = {MARK_OBJECTS(X)}, *const verbs[] = {MARK_VERBS(X)};
#undef X
    static const ptx_role roles[] = {ADDR_READ, ADDR_WRITE, ADDR_UPDATE};
    if (ptx_opcode(instr) != OP_CALL || instr->operands[CALL_CALLEE].kind != OPND_SYMBOL ||
        instr->operands[CALL_ARGUMENTS].count != MARK_ARGUMENTS ||
        !text_starts_with(instr->operands[CALL_CALLEE].symbol->name, MARK_PREFIX))
        return false;
    const char *at = instr->operands[CALL_CALLEE].symbol->name + strlen(MARK_PREFIX);
    int object = take_word(&at, objects, COUNT_OF(objects));
    int verb = take_word(&at, verbs, COUNT_OF(verbs));
    if (object < 0 || verb < 0)
        return false;
    *out = (mark){(mark_object)object, roles[verb], *at ? at : NULL};
    return true;
}
