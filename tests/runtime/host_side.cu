// Host code that misuses CUDA's memory, and programs with signal handlers and allocators' habits.
#include "scenes.h"

#include <malloc.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <thread>
#include <vector>

enum { PAGE = 4096, MIB = 1 << 20 };

static __global__ void add_one(int *p) { ++*p; }

static __attribute__((noinline)) int load(const void *p)
{
    return *(const volatile int *)p; // LOAD
}

static __attribute__((noinline)) void store(void *p)
{
    *(volatile int *)p = 1; // STORE
}

static char *for_host(bool is_managed, size_t size)
{
    char *p;
    CHECK(is_managed ? cudaMallocManaged(&p, size) : cudaMallocHost(&p, size));
    return p;
}

static void release(bool is_managed, char *p)
{
    CHECK(is_managed ? cudaFree(p) : cudaFreeHost(p));
}

// ---- Faults ----

static void CUDART_CB load_in_callback(void *p) { load(p); }

static void touch_device(int way)
{
    char *p = dev_zeros<char>(400), copy[400];
    if (way == 1)
        CHECK(cudaMallocAsync(&p, 400, 0));
    if (way == 2)
        CHECK(cudaFree(p));
    SYNC();
    if (way == 3)
        std::thread(load, p + 8).join();
    else if (way == 4)
        memcpy(copy, p, strlen(getenv("PATH")) % 64 + 64), puts(copy); // MEMCPY
    else if (way == 5)
        cudaLaunchHostFunc(0, load_in_callback, p + 8), cudaDeviceSynchronize();
    else
        store(p + 8);
}

// Bit 0: managed. Bit 1: too large for the quarantine. Bit 2: no protection key is left.
static void touch_freed(int way)
{
    while (way & 4 && pkey_alloc(0, 0) >= 0)
        continue;
    bool is_managed = way & 1;
    char *before = for_host(is_managed, 40), *p = for_host(is_managed, way & 2 ? 16 * MIB : 40);
    char *after = for_host(is_managed, 40);
    store(p);
    release(is_managed, p);
    store(before);
    store(after);
    printf("read %d\n", load(p));
}

// Far more than the quarantine holds, so that sealed pages come back; then a reset with some sealed.
static void recycle(int way)
{
    while (way & 4 && pkey_alloc(0, 0) >= 0)
        continue;
    bool is_managed = way & 1;
    for (int round = 0; round < 2; round++) {
        int *kept = (int *)for_host(is_managed, 4), count = 150;
        *kept = 0;
        for (int i = 0; i < count; i++) {
            size_t size = i % 3 ? 4 + i : 300000;
            int *p = (int *)memset(for_host(is_managed, size), 0, size);
            add_one<<<1, 1>>>(p);
            add_one<<<1, 1>>>(kept);
            SYNC();
            REQUIRE(*p == 1 && *kept == i + 1);
            release(is_managed, (char *)p);
        }
        CHECK(cudaDeviceReset());
    }
}

static void free_wrongly(int)
{
    char *pinned = for_host(false, 40), *managed = for_host(true, 40), *device = dev_zeros<char>(40);
    free(pinned);                  // FREE
    delete[] managed;              // DELETE
    free(device);                  // FREE_DEVICE
    REQUIRE(!realloc(pinned, 80)); // REALLOC
    CHECK(cudaFreeHost(pinned));
}

// ---- Handlers ----

static char *guard;
static volatile int calls;
static char alternate[4 * PAGE];

static bool is_blocked(int number)
{
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    return sigismember(&mask, number);
}

static int expected_flags;

// As a garbage collector's write barrier.
static void open_guard(int, siginfo_t *info, void *)
{
    char here;
    if (info->si_addr != guard)
        _exit(42);
    REQUIRE(is_blocked(SIGUSR1) && is_blocked(SIGSEGV) == !(expected_flags & SA_NODEFER));
    REQUIRE((size_t(&here - alternate) < sizeof alternate) == !!(expected_flags & SA_ONSTACK));
    calls = calls + 1;
    mprotect(guard, PAGE, PROT_READ | PROT_WRITE);
}

static struct sigaction read_action()
{
    struct sigaction action;
    REQUIRE(sigaction(SIGSEGV, NULL, &action) == 0);
    return action;
}

static void set_barrier(int flags)
{
    guard = (char *)mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    stack_t stack = {alternate, 0, sizeof alternate};
    struct sigaction action = {};
    action.sa_sigaction = open_guard;
    action.sa_flags = expected_flags = flags | SA_SIGINFO;
    sigaddset(&action.sa_mask, SIGUSR1);
    REQUIRE(sigaltstack(&stack, NULL) == 0 && sigaction(SIGSEGV, &action, NULL) == 0);
}

static void leave(int) { _exit(43); }

static void try_barrier()
{
    const int known = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESETHAND | SA_RESTART;
    struct sigaction action = read_action();
    REQUIRE(action.sa_sigaction == open_guard && (action.sa_flags & known) == expected_flags);
    int before = calls;
    mprotect(guard, PAGE, PROT_NONE);
    store(guard);
    REQUIRE(calls == before + 1);
    REQUIRE((read_action().sa_handler == SIG_DFL) == !!(expected_flags & SA_RESETHAND));
}

static void use_handlers(int)
{
    set_barrier(SA_RESTART);
    dev_zeros<char>(4);
    try_barrier();
    for (int flags : {0, SA_ONSTACK, SA_NODEFER, (int)SA_RESETHAND}) {
        set_barrier(flags);
        if (vfork() == 0) // Python's subprocess does this
            signal(SIGSEGV, SIG_DFL), sigaction(SIGSEGV, NULL, NULL), _exit(0);
        try_barrier();
    }
    REQUIRE(signal(SIGSEGV, leave) == SIG_DFL && !(read_action().sa_flags & SA_SIGINFO));
    REQUIRE(sysv_signal(SIGSEGV, SIG_IGN) == leave && raise(SIGSEGV) == 0);
    REQUIRE(signal(SIGSEGV, leave) == SIG_IGN);
    int status;
    pid_t child = fork();
    if (child == 0)
        store(NULL);
    REQUIRE(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 43);
}

// The handler never hears of the access that goes ahead, and still has its one turn.
static void fault_under_handler(int)
{
    char *device = dev_zeros<char>(400), *pinned = for_host(false, 40);
    set_barrier(SA_ONSTACK | SA_RESETHAND);
    release(false, pinned);
    load(pinned);
    try_barrier();
    set_barrier(SA_ONSTACK);
    store(device);
}

static void protect_pinned(int)
{
    set_barrier(0);
    guard = (char *)(((uintptr_t)for_host(false, 3 * PAGE) + PAGE) / PAGE * PAGE);
    try_barrier();
}

static void crash(int way)
{
    dev_zeros<char>(4);
    if (way)
        raise(SIGSEGV);
    else
        store(NULL);
}

// ---- The host's end of a copy ----

static void copy_ends(int excess)
{
    char *device = dev_zeros<char>(2 * MIB), *aligned;
    char *small = (char *)malloc(21); // MALLOC
    char *large = new char[MIB](), *grown = (char *)realloc(calloc(10, 10), 3000);
    REQUIRE(posix_memalign((void **)&aligned, 256, 1000) == 0);
    CHECK(cudaHostRegister(aligned, 500, 0));
    CHECK(cudaHostUnregister(aligned));
    CHECK(cudaMemcpy(small, device, 21 + excess, cudaMemcpyDeviceToHost));
    CHECK(cudaMemcpy(device, large + MIB - 100, 100 + excess, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpyAsync(device, grown + 2000, 1000 + excess, cudaMemcpyDefault));
    CHECK(cudaMemcpy2D(device, 512, aligned, 300, 100 + excess, 4, cudaMemcpyHostToDevice));
    SYNC();
}

static void copy_freed(int)
{
    char *device = dev_zeros<char>(100), *volatile host = (char *)malloc(100);
    free(host);
    CHECK(cudaMemcpy(device, host, 100, cudaMemcpyHostToDevice));
}

// Addresses come back in other sizes, on several threads, until small blocks are no longer recorded.
static void churn(int excess)
{
    char *device = dev_zeros<char>(MIB);
    char *roomy = (char *)malloc(25);
    CHECK(cudaMemcpy(device, roomy, malloc_usable_size(roomy), cudaMemcpyHostToDevice));
    std::vector<std::thread> threads;
    for (unsigned seed = 0; seed < 3; seed++)
        threads.emplace_back([=]() mutable {
            void *blocks[64] = {};
            for (int i = 0; i < 200000; i++) {
                size_t size = 1 + rand_r(&seed) % (i % 50 ? 200 : 9000);
                void *&block = blocks[rand_r(&seed) % 64];
                block = i % 2 ? realloc(block, size) : (free(block), malloc(size));
                if (i % 499 == 0)
                    CHECK(cudaMemcpy(device, block, size, cudaMemcpyHostToDevice));
            }
        });
    for (std::thread &thread : threads)
        thread.join();
    CHECK(cudaMemcpy(device, calloc(1, 50000), 50000 + excess, cudaMemcpyHostToDevice));
}

int main(int argc, char **argv)
{
    return play(argc, argv,
                {{"touch-device", touch_device},
                 {"touch-freed", touch_freed},
                 {"recycle", recycle},
                 {"free-wrongly", free_wrongly},
                 {"handlers", use_handlers},
                 {"fault-under-handler", fault_under_handler},
                 {"protect-pinned", protect_pinned},
                 {"crash", crash},
                 {"copy-ends", copy_ends},
                 {"copy-freed", copy_freed},
                 {"churn", churn}});
}
