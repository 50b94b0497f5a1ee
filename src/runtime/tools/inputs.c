/* Reads a launch's shape and arguments as the prover takes them. */
#include "runtime/tools/inputs.h"

static void set_number(proof_input *input, int64_t value)
{
    *input = (proof_input){0};
    input->numbers.lo = input->numbers.hi = value;
    input->numbers.stride = 1;
}

static void set_pointer(proof_input *input, const kernel *k, int64_t value, const argument *a)
{
    set_number(input, value);
    if (a->bounds.lo < a->bounds.hi && !a->is_unchecked) {
        input->is_pointer = true;
        input->align_bytes = (uint32_t)MIN(value & -value, k->prover->useful_alignment);
        input->room = (reach){value - a->bounds.lo, a->bounds.hi - value};
    }
}

/* Reused from launch to launch, under the lock. */
static struct {
    proof_input *inputs;
    argument *arguments; /* by the kernel's pointer_slots */
    size_t capacity;
} scratch;

static void reserve_scratch(size_t slots)
{
    if (scratch.capacity > slots)
        return;
    scratch.capacity = 2 * slots + 1;
    scratch.inputs =
        heap_resize(scratch.inputs, (GRID_INPUTS + scratch.capacity) * sizeof *scratch.inputs);
    scratch.arguments =
        heap_resize(scratch.arguments, scratch.capacity * sizeof *scratch.arguments);
}

static void read_pointer(const tool_launch *launch, uint32_t slot, argument *a)
{
    const kernel *k = launch->kernel;
    proof_input *input = &scratch.inputs[GRID_INPUTS + slot];
    if (k->slots[slot].width_bytes == TENSOR_MAP_BYTES) {
        *a = resolve_tensor_map(launch->context, slot_place(k, launch->parameters, slot));
        /* No box of this size is proved, so a twin runs that watches the copies. */
        set_number(input, a->bounds.info ? INT32_MAX : a->bounds.hi);
        return;
    }
    int64_t value = slot_number(k, launch->parameters, slot);
    if (k->slots[slot].is_handle) {
        *a = resolve_handle(launch->context, value, k->slots[slot].is_surface);
        value = a->bounds.lo;
    } else {
        *a = resolve_pointer(launch->context, launch->request, value, k->slots[slot].may_be_root);
    }
    set_pointer(input, k, value, a);
}

void launch_inputs_read_number(const tool_launch *launch, size_t slot)
{
    if (launch->kernel->slots[slot].width_bytes < sizeof(uint64_t))
        set_number(&scratch.inputs[GRID_INPUTS + slot],
                   slot_number(launch->kernel, launch->parameters, slot));
}

launch_inputs launch_inputs_read_pointers(const tool_launch *launch)
{
    const launch_request *request = launch->request;
    const kernel *k = launch->kernel;
    reserve_scratch(k->prover->slots.count);
    proof_launch asked = {scratch.inputs, .shared_bytes = request->shared_bytes};
    asked.shared_bytes += k->machine ? k->machine->shared_bytes : 0; /* it is all one variable */
    memcpy(asked.block, request->block, sizeof asked.block);
    for (int axis = 0; axis < GRID_INPUTS; axis++)
        set_number(&asked.inputs[axis], request->grid[axis]);
    for (size_t i = 0; i < k->pointer_slots.count; i++)
        read_pointer(launch, k->pointer_slots.at[i], &scratch.arguments[i]);
    return (launch_inputs){asked, scratch.arguments};
}

launch_inputs launch_inputs_read(const tool_launch *launch)
{
    launch_inputs inputs = launch_inputs_read_pointers(launch);
    for (size_t slot = 0; slot < launch->kernel->prover->slots.count; slot++)
        launch_inputs_read_number(launch, slot);
    return inputs;
}
