/* The directives that we know, and the two that change a launch's shape. */
#include "ir/directives.h"

#define BLOCKS_ARE_CLUSTERS "blocksareclusters"

uint32_t ptx_directive_shape(const ptx_function *f, const char *name, uint32_t shape[3])
{
    const ptx_directive *directive = ptx_function_directive(f, name);
    if (!directive)
        return 0;
    for (unsigned i = 0; i < 3; i++)
        shape[i] = i < directive->value_count ? (uint32_t)directive->values[i] : 1;
    return shape[0] * shape[1] * shape[2];
}

/* A block of one thread stands for the required one, and under .blocksareclusters the grid counts
 * clusters. __block_size__ gives both. */
void ptx_real_launch_shape(const ptx_function *f, uint32_t grid[3], uint32_t block[3])
{
    uint32_t cluster[3];
    if (block[0] == 1 && block[1] == 1 && block[2] == 1)
        ptx_directive_shape(f, "reqntid", block);
    if (ptx_function_directive(f, BLOCKS_ARE_CLUSTERS) &&
        ptx_directive_shape(f, "reqnctapercluster", cluster))
        for (int axis = 0; axis < 3; axis++)
            grid[axis] = (uint32_t)MIN((uint64_t)grid[axis] * cluster[axis], UINT32_MAX);
}

/* Pragmas have no effect on what a program means, but for one that only some assemblers obey. */
static bool is_known(const ptx_function *f, const ptx_directive *directive)
{
    static const char *const known[] = {"abi_preserve",      "abi_preserve_control",
                                        "explicitcluster",   "language",
                                        "maxclusterrank",    "maxnctapersm",
                                        "maxnreg",           "maxntid",
                                        "minnctapersm",      "noreturn",
                                        "reqnctapercluster", "reqntid"};
    if (text_is(directive->name, "pragma"))
        return !strstr(directive->text, BLOCKS_ARE_CLUSTERS);
    if (text_is(directive->name, BLOCKS_ARE_CLUSTERS))
        return ptx_function_directive(f, "reqnctapercluster");
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (text_is(directive->name, known[i]))
            return true;
    return false;
}

const char *ptx_unknown_directive(const ptx_function *f)
{
    VEC_EACH (directive, f->directives)
        if (!is_known(f, directive))
            return directive->name;
    PTX_EACH_INSTR (instr, f)
        if (ptx_pragma_argument(instr, BLOCKS_ARE_CLUSTERS))
            return "pragma";
    return NULL;
}

void ptx_lower_version(ptx_module *m, unsigned version)
{
    if (m->version <= version)
        return;
    m->version = version;
    VEC_EACH (f, m->functions) {
        size_t kept = 0;
        VEC_EACH (directive, (*f)->directives)
            if (!text_is(directive->name, "language"))
                (*f)->directives.at[kept++] = *directive;
        (*f)->directives.count = kept;
    }
}

const char *ptx_pragma_argument(const ptx_instr *instr, const char *name)
{
    const char *found =
        instr && ptx_opcode(instr) == OP_PRAGMA ? strstr(instr->operands->name, name) : NULL;
    return found ? found + strlen(name) : NULL;
}
