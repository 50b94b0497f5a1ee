/* The tools that `--tool` chooses from. */
#ifndef WARPSAN_CHANNEL_TOOLS_H
#define WARPSAN_CHANNEL_TOOLS_H

#include <stdbool.h>

/* id, name */
#define TOOLS(X)              \
    X(MEMCHECK, "memcheck")   \
    X(INITCHECK, "initcheck") \
    X(RACECHECK, "racecheck") \
    X(SYNCCHECK, "synccheck")

typedef enum {
#define X(id, name) TOOL_##id,
    TOOLS(X)
#undef X
        TOOL_COUNT
} tool_id;

/* A bit for each tool. With none, it stands for memcheck. */
typedef unsigned tool_mask;

enum { ALL_TOOLS = (1 << TOOL_COUNT) - 1 };

static inline bool tool_mask_has(tool_mask tools, tool_id id)
{
    return tools ? tools >> id & 1 : id == TOOL_MEMCHECK;
}

/* Whether it has any besides memcheck. */
static inline bool has_added_tool(tool_mask tools)
{
    return tools & ~(1U << TOOL_MEMCHECK);
}

static inline const char *tool_name(tool_id id)
{
#define X(id, name) name,
    return (const char *[]){TOOLS(X)}[id];
#undef X
}

#endif
