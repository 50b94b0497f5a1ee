/* Applies the filters on kernels and launches, in each process by itself. */
#include "runtime/launch/launch.h"

#include "channel/kernel_filter.h"

bool filter_leaves_out(kernel *k, bool is_counted)
{
    static uint64_t passed;
    const run_settings *s = settings();
    if (!k->is_filtered) {
        k->is_filtered = true;
        k->is_excluded = !kernel_filter_passes(s, k->name);
    }
    if (k->is_excluded || !is_counted)
        return k->is_excluded;
    uint64_t number = passed++;
    return number < s->launch_skip ||
           (s->launch_count && number - s->launch_skip >= s->launch_count);
}

/* Twins keep the records of the device heap, and own the function pointers of their module. */
bool filter_may_skip(const kernel *k)
{
    if (!k->program->allocates && !k->program->frees && !k->uses_function_pointers)
        return true;
    channel_send_note("the kernel %s is checked in spite of the filters, since it uses the device "
                      "heap or function pointers",
                      k->name);
    return false;
}
