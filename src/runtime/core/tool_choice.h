/* The tool that this run uses, as the folders below `code` know it. It needs the lock. */
#ifndef WARPSAN_RUNTIME_TOOL_CHOICE_H
#define WARPSAN_RUNTIME_TOOL_CHOICE_H

#include "runtime/core/events.h"

typedef struct {
    const struct tool_operations *operations; /* see code/tool.h */
    const struct buffer_layout *layout;       /* NULL to leave device buffers to our allocator */
    bool checks_on_host;                      /* copies, the order of streams, and canaries */
    bool traps;                               /* its twins stop a kernel on purpose */
} tool;

/* A tool that the settings name sets it. The default one does so only if it is still NULL. */
EVENT(tool_wanted, const tool **chosen);

static inline const tool *active_tool(void)
{
    static const tool *chosen;
    if (!chosen)
        RAISE(tool_wanted, &chosen);
    return chosen;
}

#endif
