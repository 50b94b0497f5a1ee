/* A trial is known by a hash of all that its accesses depend on. */
#include "runtime/tools/initcheck/trials.h"

#include "runtime/objects/pointers.h"
#include "runtime/objects/regions.h"

enum { MAX_TRIALS = 1 << 18, TELLING_ALIGNMENT = 256 };

typedef struct {
    trial_key key;
    question outcome;
} open_trial;

/* From a key to its question, or once that is answered to one of these. */
static intmap trials;
#define PASSED UINT64_MAX
#define FAILED (UINT64_MAX - 1)

/* In the order of their questions, whose answers do not last. */
static VEC(open_trial) open_trials;

/* ---- Keys ---- */

static uint64_t mixed(uint64_t hash, uint64_t first, uint64_t second)
{
    uint64_t parts[] = {hash, first, second};
    return hash_bytes(parts, sizeof parts);
}

/* A pointer tells by its alignment and its place in its object, wherever that lies. */
static uint64_t with_pointer(uint64_t hash, uint64_t pointer)
{
    const region *r = region_at(pointer);
    const object *o = r ? &r->object : objects_find(pointer);
    if (!o)
        return mixed(hash, pointer, 0);
    return mixed(mixed(hash, pointer - o->base, o->size_bytes), pointer % TELLING_ALIGNMENT, 0);
}

static bool is_pointer(const habits *h, byte_range range)
{
    VEC_EACH (offset, h->pointer_offsets)
        if (*offset == range.offset_bytes && range.size_bytes == POINTER_BYTES)
            return true;
    return false;
}

static uint64_t with_argument(uint64_t hash, const tool_launch *launch, byte_range range)
{
    kernel *k = launch->kernel;
    const char *at = argument_bytes(&k->layout, launch->parameters, range.offset_bytes);
    uint64_t pointer;
    if (!is_pointer(habits_of(k), range))
        return mixed(hash, hash_bytes(at, range.size_bytes), 0);
    memcpy(&pointer, at, sizeof pointer);
    return with_pointer(hash, pointer);
}

static trial_key key_of(const tool_launch *launch, const repetition *accesses)
{
    const launch_request *r = launch->request;
    if (!accesses->serial || r->has_clusters || r->may_repeat || settings()->proofs != PROOFS_ON)
        return 0;
    uint64_t hash = mixed(accesses->serial, hash_bytes(r->grid, sizeof r->grid),
                          hash_bytes(r->block, sizeof r->block));
    hash = mixed(hash, r->shared_bytes, 0);
    VEC_EACH (range, accesses->telling)
        hash = with_argument(hash, launch, *range);
    return hash | 1;
}

trial_key trial_of_shared(const tool_launch *launch)
{
    return key_of(launch, &habits_of(launch->kernel)->shared_accesses);
}

trial_key trial_of_filling(const tool_launch *launch, size_t pointer)
{
    return key_of(launch, repetition_of_writes(launch->kernel, pointer));
}

/* ---- Outcomes ---- */

static uint64_t trial_of(trial_key key)
{
    return (uintptr_t)intmap_get(&trials, key);
}

/* Returns whether it is over. */
static bool settle(open_trial trial)
{
    if (trial_of(trial.key) != trial.outcome)
        return true;
    answer found = question_answer(trial.outcome);
    if (found == ANSWER_PENDING)
        return false;
    if (found == ANSWER_LOST)
        intmap_remove(&trials, trial.key);
    else
        intmap_put(&trials, trial.key, host_pointer(found == ANSWER_SET ? FAILED : PASSED));
    return true;
}

static void settle_oldest(void)
{
    size_t over = 0;
    while (over < open_trials.count && settle(open_trials.at[over]))
        over++;
    open_trials.count -= over;
    if (over)
        memmove(open_trials.at, open_trials.at + over, open_trials.count * sizeof(open_trial));
}

ON(answers_expiring, void)
{
    settle_oldest();
}

bool trial_has_passed(trial_key key)
{
    uint64_t trial = key ? trial_of(key) : 0;
    if (!trial || trial >= FAILED)
        return trial == PASSED;
    question_await(trial);
    settle((open_trial){key, trial});
    return trial_of(key) == PASSED;
}

bool trial_is_wanted(trial_key key)
{
    return key && !trial_of(key);
}

bool trial_is_settled(trial_key key)
{
    return !key || trial_of(key) >= FAILED;
}

void trial_begin(trial_key key, question q)
{
    if (!q || !trial_is_wanted(key))
        return;
    if (trials.count == MAX_TRIALS)
        intmap_free(&trials);
    intmap_put(&trials, key, host_pointer(q));
    VEC_PUSH(NULL, open_trials, ((open_trial){key, q}));
}
