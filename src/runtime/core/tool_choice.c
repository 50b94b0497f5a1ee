#include "runtime/core/tool_choice.h"

const tool_set *active_tools(void)
{
    static tool_set chosen;
    static _Atomic bool is_chosen;
    if (!is_chosen) {
        tool_set wanted = {0};
        RAISE(tools_wanted, &wanted);
        chosen = wanted;
        is_chosen = true;
    }
    return &chosen;
}
