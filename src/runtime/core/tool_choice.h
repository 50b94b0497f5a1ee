/* The tools that this run uses, as the folders below `code` know them. It needs the lock. */
#ifndef WARPSAN_RUNTIME_TOOL_CHOICE_H
#define WARPSAN_RUNTIME_TOOL_CHOICE_H

#include "runtime/core/events.h"

/* Every run has a memory tool, under TOOL_MEMCHECK: ours, or a paper's scheme. It keeps the
 * objects that the added tools speak of, so it is there even if it is not to check accesses. */
typedef struct {
    const struct tool_operations *operations[TOOL_COUNT]; /* see code/tool.h; NULL if not in use */
    const struct buffer_layout *layout; /* NULL to leave device buffers to our allocator */
    bool checks_on_host;                /* copies, the order of streams, and canaries */
    bool follows_streams;               /* from the first launch on */
    bool traps;                         /* its twins stop a kernel on purpose */
} tool_set;

#define FIRST_ADDED_TOOL ((tool_id)(TOOL_MEMCHECK + 1))

/* Each tool that the settings name enters itself. The default one does so if its place is free. */
EVENT(tools_wanted, tool_set *set);

const tool_set *active_tools(void);

static inline const struct tool_operations *memory_tool(void)
{
    return active_tools()->operations[TOOL_MEMCHECK];
}

static inline bool tool_is_chosen(tool_id id)
{
    return tool_mask_has(settings()->tools, id);
}

static inline bool has_added_tools(void)
{
    return has_added_tool(settings()->tools);
}

#endif
