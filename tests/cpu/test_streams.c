/* The order of work in the CPU driver. A gate holds a stream up until the test opens it. */
#include "cpu/rig.h"

#include <pthread.h>
#include <semaphore.h>

static sem_t gate;

static void wait_at_gate(void *unused)
{
    (void)unused;
    sem_wait(&gate);
}

static CUstream gated_stream(unsigned flags)
{
    CUstream stream = new_stream(flags);
    sem_init(&gate, 0, 0);
    WORKS(cuLaunchHostFunc(stream, wait_at_gate, NULL));
    return stream;
}

TEST(a_kernel_may_wait_for_the_program)
{
    _Atomic unsigned *flag;
    WORKS(cuMemHostAlloc((void **)&flag, sizeof *flag, 0));
    *flag = 0;
    WORKS(launch(rig_await, address_of(flag), 1, NULL));
    FAILS(cuStreamQuery(NULL), NOT_READY);
    *flag = 1;
    WORKS(cuStreamSynchronize(NULL));
    WORKS(cuStreamQuery(NULL));
}

TEST(a_kernel_may_wait_for_a_later_one_in_another_stream)
{
    CUdeviceptr word = new_word(0);
    WORKS(launch(rig_await, word, 1, new_stream(0)));
    WORKS(launch(rig_add, word, 1, new_stream(0)));
    WORKS(cuCtxSynchronize());
}

TEST(the_legacy_stream_waits_for_blocking_streams_only)
{
    CUdeviceptr word = new_word(0);
    WORKS(launch(rig_add, word, 1, gated_stream(CU_STREAM_NON_BLOCKING)));
    assert_int_equal(read_word(word), 0);
    sem_post(&gate);
    WORKS(cuCtxSynchronize());

    WORKS(launch(rig_add, word, 1, gated_stream(CU_STREAM_DEFAULT)));
    WORKS(cuStreamQuery_ptsz(NULL));
    WORKS(cuMemsetD32_v2(word, 10, 1));
    FAILS(cuStreamQuery(NULL), NOT_READY);
    sem_post(&gate);
    assert_int_equal(read_word(word), 10);
}

TEST(an_event_orders_two_streams_and_outlives_them)
{
    CUdeviceptr word = new_word(0);
    CUevent start, end;
    float milliseconds;
    WORKS(cuEventCreate(&start, 0));
    WORKS(cuEventCreate(&end, 0));
    WORKS(cuEventRecord(start, NULL));
    CUstream first = gated_stream(0), second = new_stream(0);
    WORKS(cuMemsetD32Async(word, 10, 1, first));
    WORKS(cuEventRecord(end, first));
    WORKS(cuStreamDestroy_v2(first));
    WORKS(cuStreamWaitEvent(second, end, 0));
    WORKS(launch(rig_add, word, 1, second));
    FAILS(cuEventElapsedTime_v2(&milliseconds, start, end), NOT_READY);
    sem_post(&gate);
    assert_int_equal(read_word(word), 11);
    WORKS(cuEventElapsedTime_v2(&milliseconds, start, end));
    assert_true(milliseconds > 0);
}

TEST(memory_is_freed_in_stream_order)
{
    CUdeviceptr word;
    CUstream stream = gated_stream(0);
    WORKS(cuMemAllocAsync(&word, 4, stream));
    WORKS(cuMemFreeAsync(word, stream));
    WORKS(cuMemGetAddressRange_v2(NULL, NULL, word));
    sem_post(&gate);
    WORKS(cuStreamSynchronize(stream));
    FAILS(cuMemGetAddressRange_v2(NULL, NULL, word), NOT_FOUND);
}

static sem_t has_heard;

static void note_status(CUstream stream, CUresult result, void *out)
{
    (void)stream;
    *(CUresult *)out = result;
    sem_post(&has_heard);
}

TEST(a_callback_hears_of_a_fault_before_it)
{
    CUresult heard = CUDA_SUCCESS;
    sem_init(&has_heard, 0, 0);
    CUstream stream = gated_stream(0);
    WORKS(launch(rig_add, 0, 1, stream));
    WORKS(cuStreamAddCallback(stream, note_status, &heard, 0));
    sem_post(&gate);
    FAILS(cuStreamSynchronize(stream), ILLEGAL_ADDRESS);
    sem_wait(&has_heard); /* a call that finds the fault waits for nothing */
    FAILS(heard, ILLEGAL_ADDRESS);
}

enum { THREADS = 4, ROUNDS = 100 };

typedef struct {
    CUcontext ctx;
    CUdeviceptr total;
} shared_work;

static void *churn(void *argument)
{
    const shared_work *shared = argument;
    CUresult failures = cuCtxSetCurrent(shared->ctx);
    for (int round = 0; round < ROUNDS; round++) {
        CUdeviceptr own = 0;
        failures |= cuMemAlloc_v2(&own, round % 2 ? 4 : 2 * GRANULE);
        failures |= launch(rig_add, own, 1, CU_STREAM_PER_THREAD);
        failures |= launch(rig_add, shared->total, 1, round % 3 ? CU_STREAM_PER_THREAD : NULL);
        failures |= cuMemFree_v2(own);
    }
    return pointer_at(failures);
}

static void threads_may_share_a_context(void **state)
{
    shared_work shared = {*state, new_word(0)};
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, churn, &shared), 0);
    for (int i = 0; i < THREADS; i++) {
        void *failures;
        pthread_join(threads[i], &failures);
        assert_null(failures);
    }
    assert_int_equal(read_word(shared.total), THREADS * ROUNDS);
}

int test_streams(void)
{
    const struct CMUnitTest tests[] = {
        IN_CONTEXT(a_kernel_may_wait_for_the_program),
        IN_CONTEXT(a_kernel_may_wait_for_a_later_one_in_another_stream),
        IN_CONTEXT(the_legacy_stream_waits_for_blocking_streams_only),
        IN_CONTEXT(an_event_orders_two_streams_and_outlives_them),
        IN_CONTEXT(memory_is_freed_in_stream_order),
        IN_CONTEXT(a_callback_hears_of_a_fault_before_it),
        IN_CONTEXT(threads_may_share_a_context),
    };
    return cmocka_run_group_tests_name("streams", tests, NULL, NULL);
}
