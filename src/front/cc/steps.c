/* Runs the steps of a build, each in a process of its own. */
#include "base/file.h"
#include "front/cc/build.h"

#include <stdio.h>

words toolkit_command(build *b, const char *tool)
{
    words command = {0};
    VEC_PUSH(b->mem, command, arena_printf(b->mem, "%s/bin/%s", b->tools.cuda_home, tool));
    return command;
}

/* "a.cu:3:5: error: ...", "ptxas fatal : ...", "LLVM ERROR: ..."; else the first line. */
static str first_complaint(const char *messages)
{
    const char *at = strcasestr(messages, "error:");
    at = at ? at : strcasestr(messages, "error ");
    at = at ? at : messages;
    while (at > messages && at[-1] != '\n')
        at--;
    return (str){at, strcspn(at, "\n")};
}

static status finish(build *b, process child, const char *log, diag *d)
{
    b->tool_status = process_wait(child);
    str text = str_of("");
    status st = log ? file_read(b->mem, log, &text, d) : ST_OK;
    b->messages = st == ST_OK ? text.at : "";
    if (!b->tool_status)
        return st;
    if (b->args.verbose)
        fputs(b->messages, stderr);
    if (!*b->messages)
        return DIAG(d, ST_BAD_INPUT, "%s ended with status %d", child.name, b->tool_status);
    return DIAG(d, ST_BAD_INPUT, "%.*s", STR_ARG(first_complaint(b->messages)));
}

static status run(build *b, words command, const char *log, diag *d)
{
    for (size_t i = 0; b->args.verbose && i < command.count; i++)
        fprintf(stderr, "%s%s%s", i ? " " : "#$ ", command.at[i],
                i + 1 < command.count ? "" : "\n");
    process child;
    b->tool_status = 0;
    status st = process_start(command, NULL, log, &child, d);
    return st == ST_OK ? finish(b, child, log, d) : st;
}

status step_run(build *b, words command, diag *d)
{
    return run(b, command, NULL, d);
}

status step_capture(build *b, words command, diag *d)
{
    return run(b, command, toolchain_temporary(&b->tools, ".log"), d);
}

typedef struct {
    status (*work)(void *context, diag *d);
    void *context;
} task;

static int run_task(void *context)
{
    const task *t = context;
    diag d;
    if (t->work(t->context, &d) == ST_OK)
        return EXIT_SUCCESS;
    fprintf(stderr, "%s\n", d.message);
    return EXIT_FAILURE;
}

status step_isolate(build *b, status (*work)(void *context, diag *d), void *context, diag *d)
{
    const char *log = toolchain_temporary(&b->tools, ".log");
    process child = {.name = "LLVM"};
    b->tool_status = 0;
    status st = process_fork(run_task, &(task){work, context}, log, &child, d);
    return st == ST_OK ? finish(b, child, log, d) : st;
}
