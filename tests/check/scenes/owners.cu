// Buffers that C++ owns, that are made on first use, or that threads and callbacks handle.
#include "scene.h"

#include <atomic>
#include <condition_variable>
#include <csignal>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

struct Buffer {
    int *p = buffer();
    virtual ~Buffer()
    {
        cudaFree(p);
    }
};

SCENE(shared_owners)
{
    auto first = std::make_shared<Buffer>();
    std::weak_ptr<Buffer> watcher = first;
    std::vector<std::shared_ptr<Buffer>> others{first, first};
    int *p = first->p;
    first.reset();
    for (int i = 0; i < atoi(argv[1]); i++) {
        std::shared_ptr<Buffer> held = others[0];
        FILL(p, 32);
    }
    if (auto locked = watcher.lock())
        FILL(p, 32);
    others.clear();
    if (watcher.lock())
        FILL(p, 32);
    FILL(p, 32); // use-after-free
}

SCENE(an_owner_on_one_branch)
{
    int *p = buffer(), keeps = atoi(argv[1]);
    std::shared_ptr<int> first(p, cudaFree), second;
    if (keeps)
        second = first;
    first = nullptr;
    if (keeps)
        FILL(p, 32);
    else
        FILL(p, 32); // use-after-free
}

SCENE(unique_owners)
{
    int *p = buffer();
    std::unique_ptr<int, std::function<void(int *)>> first(p, [](int *q) { cudaFree(q); });
    auto second = std::move(first);
    first.reset();
    FILL(p, 32);
    second.reset();
    FILL(p, 32); // use-after-free
}

static int *workspace()
{
    static int *p = buffer();
    return p;
}

static int *once_workspace()
{
    static std::once_flag made;
    static int *p;
    std::call_once(made, [] { p = buffer(); });
    return p;
}

SCENE(first_use_in_a_loop)
{
    int *lazy = nullptr;
    for (int i = 0; i < atoi(argv[1]); i++) {
        if (!lazy)
            lazy = buffer();
        int *p = workspace(), *q = once_workspace();
        RUN(32, p[threadIdx.x] = q[threadIdx.x] + lazy[threadIdx.x]);
        if (i == 5)
            FILL(q, 33); // out-of-bounds
    }
}

SCENE(once_is_once)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static int *p = buffer();
    for (int i = 0; i < 2; i++)
        pthread_once(&once, [] { cudaFree(p); });
    int *q = p;
    FILL(q, 32); // use-after-free
}

static thread_local int *per_thread;

static void *worker(void *)
{
    if (!per_thread)
        per_thread = buffer();
    int *p = per_thread;
    FILL(p, 32);
    cudaFree(p);
    pthread_exit(nullptr);
}

SCENE(threads)
{
    pthread_t handles[2];
    for (pthread_t &handle : handles)
        pthread_create(&handle, nullptr, worker, nullptr);
    int *p = nullptr;
    std::mutex lock;
    std::thread([&] { std::lock_guard<std::mutex> held(lock); p = buffer(); }).join();
    FILL(p, 32);
    int *q = std::async(std::launch::async, [] { return buffer(); }).get();
    FILL(q, 33); // out-of-bounds
}

SCENE(stream_callbacks)
{
    static int threads = 64;
    int *p = buffer();
    cudaLaunchHostFunc(0, [](void *n) { *(int *)n = 32; }, &threads);
    cudaDeviceSynchronize();
    FILL(p, threads);
}

SCENE(at_the_end)
{
    static int *p = buffer();
    atexit([] { cudaFree(p); }); // double-free
    cudaFree(p);
}

SCENE(a_signal_handler)
{
    static volatile int threads = 64;
    int *p = buffer();
    signal(SIGINT, [](int) { threads = 32; });
    raise(SIGINT);
    FILL(p, threads); // unknown
}

void release(int *);
void fetch(int **);
void on_event(void (*)());

SCENE(functions_without_bodies)
{
    static int *kept = buffer();
    int *p = buffer(), *q = nullptr, *r = buffer(), *s = kept;
    release(p);  // unknown: what release does
    FILL(p, 32); // unknown
    fetch(&q);
    FILL(q, 32);                      // unknown
    on_event([] { cudaFree(kept); }); // unknown
    FILL(s, 32);                      // unknown
    FILL(r, 32);
}

SCENE(a_thread_that_waits)
{
    std::mutex lock;
    std::condition_variable changed;
    int *p = nullptr;
    std::thread helper([&] { // unknown: waits
        std::unique_lock<std::mutex> held(lock);
        changed.wait(held, [&] { return p; });
        int *q = p;
        FILL(q, 32);
    });
    p = buffer();
    changed.notify_one();
    helper.join();
    cudaFree(p); // unknown: waits
}

SCENE(a_list_of_steps)
{
    int *p = nullptr;
    std::vector<std::function<void()>> steps;
    steps.push_back([&] { p = buffer(); });
    steps.push_back([&] { cudaMemset(p, 0, 129); }); // out-of-bounds
    for (auto &step : steps)
        step();
}

SCENE(a_free_before_the_join)
{
    int *p = buffer(), *q = buffer();
    std::vector<std::thread> helpers;
    for (int i = 0; i < 4; i++)
        helpers.emplace_back([=] { cudaMemset(p + 8 * i, 0, 32); });
    std::thread late([=] { cudaMemset(q, 0, 128); }); // unknown: joined
    for (std::thread &helper : helpers)
        helper.join();
    cudaFree(p);
    cudaFree(q);
    late.join();
}

SCENE(a_free_through_a_map)
{
    int *p = buffer();
    std::map<int, int *> buffers{{1, buffer()}, {2, p}};
    for (auto &each : buffers)
        cudaFree(each.second); // unknown
    FILL(p, 32);               // unknown
}
