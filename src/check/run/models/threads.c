/* Models of host threads, of what runs once, and of what runs at the end. A thread runs to its end
 * as soon as it is started, which is one of the possible schedules unless it has to wait. From a
 * thread that waits on, nothing is judged. */
#include "check/run/models/models.h"

typedef struct host_thread {
    unsigned number;
    unsigned loops; /* around its start */
    bool is_held_up;
    edges exits; /* by pthread_exit */
} host_thread;

static const char waits[] = "a thread that waits for another";

bool thread_is_held_up(machine *m)
{
    if (m->thread)
        m->thread->is_held_up = true;
    return m->thread;
}

/* Exchanges the thread's own variables for those in `other`. */
static void take_thread_locals(machine *m, const memory *other)
{
    VEC_EACH (o, m->thread_locals)
        m->now.memory = memory_put(m->now.memory, memory_get(other, *o));
    m->now.memory = memory_put(m->now.memory, memory_get(other, m->current_device->object));
    m->now.memory = memory_put(m->now.memory, memory_get(other, m->thread_exit_work->object));
}

/* What a thread did, and the memory that it left. Its handle points to an object that has this. */
typedef struct finished_thread {
    VEC(obligation) accesses;
    const memory *memory;
} finished_thread;

static term *handle_of_thread(machine *m, size_t first_obligation)
{
    finished_thread *done = ARENA_NEW(m->mem, finished_thread);
    done->memory = m->now.memory;
    for (size_t i = first_obligation; i < m->trace->obligations.count; i++)
        if (m->trace->obligations.at[i].target.object)
            VEC_PUSH(m->mem, done->accesses, m->trace->obligations.at[i]);
    term *handle = handle_create(m);
    handle->object->thread = done;
    return handle;
}

/* Until it is joined, it may just as well have run after what was freed in the meantime. */
static void join(machine *m, term *handle)
{
    const finished_thread *done = handle->op == T_ADDRESS ? handle->object->thread : NULL;
    if (!done || m->probing)
        return;
    VEC_EACH (each, done->accesses) {
        obligation o = *each;
        term *freed = memory_get(m->now.memory, o.target.object).freed;
        if (freed == memory_get(done->memory, o.target.object).freed)
            continue;
        o.unknown = "a buffer that is freed before the thread is joined";
        o.target.guard = term_and(term_and(o.target.guard, term_nonzero(freed)),
                                  path_since(m->now.path, path_common(m->now.path, o.path)));
        VEC_PUSH(NULL, m->trace->obligations, o);
    }
}

/* Yields its handle. */
static term *run_thread(machine *m, term *function, term *argument)
{
    state before = m->now;
    uint64_t endings = m->endings;
    host_thread *parent = m->thread, own = {parent ? parent->number + 1 : 1, m->loops};
    m->thread = &own;
    size_t obligations = m->trace->obligations.count;
    take_thread_locals(m, NULL);
    call_back(m, function, &argument, 1);
    if (m->alive)
        VEC_PUSH(NULL, own.exits, (edge){.state = m->now});
    m->alive = true;
    if (own.exits.count) {
        m->now = edges_merge(m, own.exits, 0).state;
        graph_run(m, m->thread_exit_work, true);
    } else {
        thread_is_held_up(m);
        m->now = before;
        m->endings = endings;
    }
    take_thread_locals(m, before.memory);
    m->thread = parent;
    if (own.is_held_up) {
        /* They rest on an order that the program does not allow. */
        for (size_t i = obligations; i < m->trace->obligations.count; i++)
            m->trace->obligations.at[i].unknown = waits;
        give_up(m, waits);
    }
    return handle_of_thread(m, obligations);
}

static term *run_pthread_create(machine *m, const call *c)
{
    term *handle = run_thread(m, c->arg[2], c->arg[3]);
    memory_store(m, c->arg[0], sizeof(void *), handle);
    return term_const(0);
}

static term *run_pthread_join(machine *m, const call *c)
{
    join(m, c->arg[0]);
    call_write_through(m, c, 1);
    return term_const(0);
}

static term *run_pthread_exit(machine *m, const call *c)
{
    (void)c;
    if (m->thread && m->thread->loops == m->loops)
        VEC_PUSH(NULL, m->thread->exits, (edge){.state = m->now});
    else
        thread_is_held_up(m);
    m->alive = false;
    return NULL;
}

/* std::thread's state has its two destructors and then _M_run in its virtual table. */
static term *run_std_thread(machine *m, const call *c)
{
    term *task = memory_load(m, c->arg[1], sizeof(void *));
    term *table = memory_load(m, task, sizeof(void *));
    term *body = memory_load(m, term_plus(table, 2 * sizeof(void *)), sizeof(void *));
    term *handle = run_thread(m, body, task);
    memory_store(m, c->arg[0], sizeof(void *), handle);
    return NULL;
}

/* It is no longer joinable. */
static term *run_std_join(machine *m, const call *c)
{
    join(m, memory_load(m, c->arg[0], sizeof(void *)));
    memory_store(m, c->arg[0], sizeof(void *), term_const(0));
    return NULL;
}

static term *run_wait(machine *m, const call *c)
{
    (void)c;
    thread_is_held_up(m);
    return term_const(0);
}

/* A lock starts with 0, or with one more than the number of the thread that holds it. The variant
 * says whether it is taken. */
static term *run_lock(machine *m, const call *c)
{
    term *own = term_const(m->thread ? m->thread->number + 1 : 1);
    term *holder = memory_load(m, c->arg[0], sizeof(int));
    if (c->variant && term_is_const(holder) && holder->value && holder != own)
        thread_is_held_up(m);
    memory_store(m, c->arg[0], sizeof(int), c->variant ? own : term_const(0));
    return term_const(0);
}

static term *run_once(machine *m, const call *c)
{
    term *is_first = term_eq(memory_load(m, c->arg[0], sizeof(int)), term_const(0));
    branch b;
    if (branch_enter(m, is_first, &b)) {
        call_back(m, c->arg[1], NULL, 0);
        branch_leave(m, &b);
    }
    memory_store(m, c->arg[0], sizeof(int), term_const(1));
    return term_const(0);
}

/* What std::call_once passes to pthread_once. */
static term *run_once_proxy(machine *m, const call *c)
{
    term *function = library_variable(m, "_ZSt11__once_call");
    if (!function)
        return call_without_body(m, c);
    call_back(m, memory_load(m, function, sizeof(void *)), NULL, 0);
    return NULL;
}

/* It has a virtual table, which its caller sets, and no exception yet. */
static term *run_future_result(machine *m, const call *c)
{
    memory_store(m, term_plus(c->arg[0], sizeof(void *)), sizeof(void *), term_const(0));
    return NULL;
}

/* Of a function's static variable. */
static term *run_guard_acquire(machine *m, const call *c)
{
    memory_store(m, c->arg[0], 1, term_const(1));
    return term_const(1);
}

/* The variant says whether it is for the end of the thread. */
static term *run_at_exit(machine *m, const call *c)
{
    term *handler = c->arg[0];
    if (handler->op != T_ADDRESS || !handler->object->function ||
        program_reaches(m->program, handler->object->function, "cu"))
        work_add(m, c->variant ? m->thread_exit_work : m->exit_work,
                 (work){call_host_function, .value = c->arg, .count = MIN(c->count, 2)});
    return term_const(0);
}

void run_exit_handlers(machine *m, routine *main_routine)
{
    activation after_main = {main_routine};
    m->frame = &after_main;
    m->instruction = LLVMGetBasicBlockTerminator(LLVMGetLastBasicBlock(main_routine->ir));
    graph_run(m, m->thread_exit_work, true);
    graph_run(m, m->exit_work, true);
    m->frame = NULL;
}

const model thread_models[] = {
    {"pthread_create", run_pthread_create, 4},
    {"pthread_join", run_pthread_join, 2},
    {"pthread_exit", run_pthread_exit},
    {"_ZNSt6thread15_M_start_thread*", run_std_thread, 2},
    {"_ZNSt6thread4joinEv", run_std_join, 1},
    {"_ZNSt6thread6detachEv", run_std_join, 1},
    {"pthread_mutex_lock", run_lock, 1, true},
    {"pthread_mutex_unlock", run_lock, 1, false},
    {"pthread_mutex_init", run_lock, 1, false},
    {"pthread_rwlock_wrlock", run_lock, 1, true},
    {"pthread_rwlock_rdlock", run_lock, 1, true},
    {"pthread_rwlock_unlock", run_lock, 1, false},
    {"pthread_cond_wait", run_wait},
    {"pthread_cond_timedwait", run_wait},
    {"pthread_cond_clockwait", run_wait},
    {"pthread_barrier_wait", run_wait},
    {"sem_wait", run_wait},
    {"sem_timedwait", run_wait},
    {"_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE", run_wait},
    {"_ZNSt28__atomic_futex_unsigned_base19_M_futex_wait*", run_wait},
    {"_ZNSt28__atomic_futex_unsigned_base26_M_futex_wait*", run_wait},
    {"_ZNSt28__atomic_futex_unsigned_base19_M_futex_notify*", call_ignore},
    {"_ZNSt18condition_variable10notify_*", call_ignore},
    {"_ZNSt13__future_base12_Result_baseC2Ev", run_future_result, 1},
    {"pthread_once", run_once, 2},
    {"__once_proxy", run_once_proxy},
    {"__cxa_guard_acquire", run_guard_acquire, 1},
    {"__cxa_guard_release", call_ignore},
    {"atexit", run_at_exit, 1},
    {"__cxa_atexit", run_at_exit, 2},
    {"__cxa_thread_atexit", run_at_exit, 2, true},
    {NULL},
};
