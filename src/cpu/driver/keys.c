/* The key of device memory, and each thread's rights to keys. */
#include "cpu/driver/keys.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>

enum { NO_KEY = -1, ALL_RIGHTS = 0 };

static int device_key = NO_KEY;
static bool has_rights_register;
static _Thread_local bool is_device;
static _Thread_local uint32_t host_rights;

#ifdef __x86_64__
#include <cpuid.h>

static bool system_has_keys(void)
{
    enum { EXTENDED_FEATURES = 7 };
    unsigned a, b, c, d;
    return __get_cpuid_count(EXTENDED_FEATURES, 0, &a, &b, &c, &d) && (c & bit_OSPKE);
}

/* pkey_set would take a call for each key. */
static uint32_t exchange_rights(uint32_t rights)
{
    uint32_t before;
    __asm__ volatile("rdpkru" : "=a"(before) : "c"(0) : "rdx");
    __asm__ volatile("wrpkru" : : "a"(rights), "c"(0), "d"(0) : "memory");
    return before;
}
#else
static bool system_has_keys(void)
{
    return false;
}

static uint32_t exchange_rights(uint32_t rights)
{
    return rights;
}
#endif

void keys_start(void)
{
    has_rights_register = system_has_keys();
    if (has_rights_register)
        device_key = pkey_alloc(0, PKEY_DISABLE_ACCESS);
}

void keys_hide_from_host(void *pages, size_t size_bytes)
{
    if (device_key != NO_KEY)
        pkey_mprotect(pages, size_bytes, PROT_READ | PROT_WRITE, device_key);
}

void keys_act_as_device(void)
{
    if (has_rights_register && !is_device)
        host_rights = exchange_rights(ALL_RIGHTS);
    is_device = true;
}

void keys_act_as_host(void)
{
    if (has_rights_register && is_device)
        exchange_rights(host_rights);
    is_device = false;
}
