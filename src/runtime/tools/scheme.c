/* Every launch takes the kernel's one twin, and is partial where the scheme is blind by design. */

enum { HEAP_FACTOR = 8, MAX_ADDED_HEAP_BYTES = 1 << 30 };

launch_plan *scheme_plan_launch(context *c, kernel *k)
{
    const char *name = active_scheme()->name;
    if (!scheme_memory_serves(c)) {
        channel_send_note("some kernels ran unchecked: the scheme %s needs its own addresses, on "
                          "the first device that the program uses",
                          name);
        return NULL;
    }
    CUresult result = c->is_broken ? CUDA_SUCCESS : scheme_memory_publish(c);
    if (result != CUDA_SUCCESS) {
        channel_send_note("some kernels ran unchecked: the metadata of the scheme %s could not be "
                          "written (%s)",
                          name, driver_error_name(result));
        return NULL;
    }
    return kernel_unproved_plan(k);
}

/* Slots take more of the device heap than the program has planned for. */
void scheme_prepare_context(context *c, const program *p)
{
    static unsigned long long enlarged_in; /* a context's id, plus 1 */
    size_t size_bytes;
    if (!p->allocates || !scheme_of(active_scheme())->checks.tags_heap || enlarged_in > c->id)
        return;
    enlarged_in = c->id + 1;
    if (DRIVER(cuCtxGetLimit)(&size_bytes, CU_LIMIT_MALLOC_HEAP_SIZE) == CUDA_SUCCESS)
        DRIVER(cuCtxSetLimit)
    (CU_LIMIT_MALLOC_HEAP_SIZE,
     size_bytes + MIN((HEAP_FACTOR - 1) * size_bytes, MAX_ADDED_HEAP_BYTES));
}

static uint64_t argument_at_offset(const kernel *k, void *const *parameters, uint32_t offset_bytes)
{
    size_t index = 0;
    while (index + 1 < k->entry->params.count &&
           ptx_param_offset(k->entry, index + 1) <= offset_bytes)
        index++;
    uint64_t value;
    memcpy(&value, (char *)parameters[index] + offset_bytes - ptx_param_offset(k->entry, index),
           sizeof value);
    return value;
}

static bool is_foreign(uint64_t pointer)
{
    const scheme_layout *layout = &scheme_of(active_scheme())->layout;
    bool is_tagged = pointer >> 57;
    return pointer >> 32 && !is_tagged &&
           (pointer < layout->first_address || pointer >= layout->end_address);
}

static bool has_foreign_argument(const kernel *k, void *const *parameters)
{
    for (size_t i = 0; i < k->prover->slots.count; i++)
        if (k->slots[i].may_be_root &&
            is_foreign(argument_at_offset(k, parameters, k->prover->slots.at[i].offset_bytes)))
            return true;
    return false;
}

static void note_missed_spaces(unsigned spaces)
{
    static const char *const what[] = {
        [SPACE_GENERIC] = "through pointers to the device heap, the stack or shared memory",
        [SPACE_GLOBAL] = "to __device__ variables, or by tensor copies",
        [SPACE_SHARED] = "to shared memory",
        [SPACE_LOCAL] = "to the stack",
        [SPACE_CONST] = "to constant memory",
        [SPACE_PARAM] = "to by-value arguments"};
    for (size_t space = 0; space < COUNT_OF(what); space++)
        if (spaces >> space & 1)
            channel_send_note("the scheme %s does not check some accesses %s",
                              active_scheme()->name, what[space]);
}

bool scheme_pass_arguments(kernel *k, const twin *t, const twin_entry *entry,
                           void *const *parameters, bounds *passed)
{
    for (size_t i = 0; i < entry->argument_count; i++) {
        uint64_t pointer = argument_at_offset(k, parameters, entry->argument_offsets[i]);
        const object *o = objects_find(pointer);
        if (o && o->source == FROM_ARENA && o->base == pointer && o->state != STATE_LIVE)
            passed[i].info = SCHEME_ARGUMENT_FREED;
    }
    if (!k->coverage)
        note_missed_spaces(t->coverage.missed_spaces);
    k->coverage = &t->coverage;
    bool is_partial = has_foreign_argument(k, parameters);
    static bool has_noted;
    if (is_partial && !has_noted)
        channel_send_note("a kernel was given memory that the scheme %s did not lay out, and "
                          "does not check",
                          active_scheme()->name);
    has_noted |= is_partial;
    return !is_partial && !t->coverage.missed_spaces;
}
