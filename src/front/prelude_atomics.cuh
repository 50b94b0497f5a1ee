/* nvcc's atomic built-in functions, for device code. clang's own have the widest scope, which
 * serves for any. */
#pragma once
#pragma clang system_header

enum {
    __NV_ATOMIC_RELAXED = __ATOMIC_RELAXED,
    __NV_ATOMIC_CONSUME = __ATOMIC_CONSUME,
    __NV_ATOMIC_ACQUIRE = __ATOMIC_ACQUIRE,
    __NV_ATOMIC_RELEASE = __ATOMIC_RELEASE,
    __NV_ATOMIC_ACQ_REL = __ATOMIC_ACQ_REL,
    __NV_ATOMIC_SEQ_CST = __ATOMIC_SEQ_CST
};

enum {
    __NV_THREAD_SCOPE_THREAD,
    __NV_THREAD_SCOPE_BLOCK,
    __NV_THREAD_SCOPE_CLUSTER,
    __NV_THREAD_SCOPE_DEVICE,
    __NV_THREAD_SCOPE_SYSTEM
};

#define __nv_atomic_fetch_add(at, value, order, ...) __atomic_fetch_add(at, value, order)
#define __nv_atomic_fetch_sub(at, value, order, ...) __atomic_fetch_sub(at, value, order)
#define __nv_atomic_fetch_and(at, value, order, ...) __atomic_fetch_and(at, value, order)
#define __nv_atomic_fetch_or(at, value, order, ...) __atomic_fetch_or(at, value, order)
#define __nv_atomic_fetch_xor(at, value, order, ...) __atomic_fetch_xor(at, value, order)
#define __nv_atomic_fetch_min(at, value, order, ...) __atomic_fetch_min(at, value, order)
#define __nv_atomic_fetch_max(at, value, order, ...) __atomic_fetch_max(at, value, order)
#define __nv_atomic_add(...) ((void)__nv_atomic_fetch_add(__VA_ARGS__))
#define __nv_atomic_sub(...) ((void)__nv_atomic_fetch_sub(__VA_ARGS__))
#define __nv_atomic_and(...) ((void)__nv_atomic_fetch_and(__VA_ARGS__))
#define __nv_atomic_or(...) ((void)__nv_atomic_fetch_or(__VA_ARGS__))
#define __nv_atomic_xor(...) ((void)__nv_atomic_fetch_xor(__VA_ARGS__))
#define __nv_atomic_min(...) ((void)__nv_atomic_fetch_min(__VA_ARGS__))
#define __nv_atomic_max(...) ((void)__nv_atomic_fetch_max(__VA_ARGS__))
#define __nv_atomic_load(at, to, order, ...) __atomic_load(at, to, order)
#define __nv_atomic_load_n(at, order, ...) __atomic_load_n(at, order)
#define __nv_atomic_store(at, from, order, ...) __atomic_store(at, from, order)
#define __nv_atomic_store_n(at, value, order, ...) __atomic_store_n(at, value, order)
#define __nv_atomic_exchange(at, from, to, order, ...) __atomic_exchange(at, from, to, order)
#define __nv_atomic_exchange_n(at, value, order, ...) __atomic_exchange_n(at, value, order)
#define __nv_atomic_compare_exchange(at, expected, from, weak, success, failure, ...) \
    __atomic_compare_exchange(at, expected, from, weak, success, failure)
#define __nv_atomic_compare_exchange_n(at, expected, value, weak, success, failure, ...) \
    __atomic_compare_exchange_n(at, expected, value, weak, success, failure)
#define __nv_atomic_thread_fence(order, ...) __atomic_thread_fence(order)
