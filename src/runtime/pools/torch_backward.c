/* PyTorch runs a backward pass on a thread of its own for each device, whose stack has no line of
 * the user's. That line is on the thread that waits in the autograd engine, so we stand in for the
 * engine's entry, and lend the waiting thread's stack to the work that is done for it. */
#include "base/export.h"
#include "base/vec.h"
#include "runtime/core/driver.h"
#include "runtime/core/stacks.h"
#include "runtime/pools/loaded_symbol.h"

/* torch::autograd::Engine::execute(const edge_list &, const variable_list &, bool, bool, bool,
 *                                  const edge_list &) */
#define EXECUTE_SYMBOL                                                                         \
    "_ZN5torch8autograd6Engine7executeERKSt6vectorINS0_4EdgeESaIS3_EERKS2_IN2at6TensorESaIS9_" \
    "EEbbbS7_"
/* torch::autograd::get_current_graph_task_id(), which is negative outside a backward pass */
#define TASK_SYMBOL "_ZN5torch8autograd25get_current_graph_task_idEv"

/* std::vector. Like that, it is returned through memory. */
typedef struct {
    void *begin, *end, *limit;
} tensor_list;

typedef tensor_list execute_function(void *engine, const void *roots, const void *inputs,
                                     bool keeps_graph, bool creates_graph, bool accumulates,
                                     const void *outputs);

static _Atomic(int (*)(void)) current_task;
static VEC(const host_stack *) waiting;
static _Atomic(const host_stack *) lent;
static _Thread_local bool is_waiting;

static bool is_in_backward_pass(void)
{
    return current_task && current_task() >= 0;
}

static const host_stack *stack_of_waiting_thread(void)
{
    const host_stack *stack = lent;
    return stack && !is_waiting && is_in_backward_pass() ? stack : NULL;
}

/* While threads wait at different lines, we cannot tell whose work is being done. */
static void choose_lent(void)
{
    const host_stack *common = waiting.count ? waiting.at[0] : NULL;
    VEC_EACH (stack, waiting)
        common = *stack == common ? common : NULL;
    lent = common;
}

typedef struct {
    bool has_begun;
    const host_stack *stack;
} backward_wait;

/* A pass that starts within another, as under checkpointing, belongs to the outer one's line. */
static backward_wait begin_wait(void)
{
    if (settings()->frameworks_off || is_waiting || is_in_backward_pass())
        return (backward_wait){0};
    const host_stack *stack = stack_capture_briefly();
    stacks_borrow_from(stack_of_waiting_thread);
    is_waiting = true;
    LOCKED;
    VEC_PUSH(NULL, waiting, stack);
    choose_lent();
    return (backward_wait){true, stack};
}

static void end_wait(const backward_wait *wait)
{
    if (!wait->has_begun)
        return;
    is_waiting = false;
    LOCKED;
    size_t i = 0;
    while (waiting.at[i] != wait->stack)
        i++;
    waiting.at[i] = VEC_LAST(waiting);
    waiting.count--;
    choose_lent();
}

/* The caller's own file leads to PyTorch's under whatever name that was built. */
static void *torch_symbol(const char *symbol, const void *caller)
{
    Dl_info file;
    void *found = loaded_symbol("libtorch_cpu.so", symbol);
    found = found ? found : dlsym(RTLD_NEXT, symbol);
    return found || !dladdr(caller, &file) ? found : loaded_symbol(file.dli_fname, symbol);
}

EXPORT execute_function execute_backward __asm__(EXECUTE_SYMBOL);

tensor_list execute_backward(void *engine, const void *roots, const void *inputs, bool keeps_graph,
                             bool creates_graph, bool accumulates, const void *outputs)
{
    static _Atomic(execute_function *) real;
    if (!real) {
        current_task = torch_symbol(TASK_SYMBOL, __builtin_return_address(0));
        real = torch_symbol(EXECUTE_SYMBOL, __builtin_return_address(0));
    }
    /* This file is built with -fexceptions, so the wait also ends when the pass throws. */
    __attribute__((cleanup(end_wait), unused)) backward_wait wait = begin_wait();
    return real(engine, roots, inputs, keeps_graph, creates_graph, accumulates, outputs);
}
