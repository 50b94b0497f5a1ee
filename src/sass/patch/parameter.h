/* The parameter that a patched kernel gains. Like any twin's, it starts with a call_origin and the
 * `bounds` of some arguments. A patch_header follows, and then the limits that tests compare with.
 */
#ifndef WARPSAN_SASS_PATCH_PARAMETER_H
#define WARPSAN_SASS_PATCH_PARAMETER_H

#include "image/cubin.h"
#include "sass/patch/abi.h"

enum { SHARED_LIMITS = UINT32_MAX };

/* Of an address whose bytes from `from` up to `to` must lie in an object. The host works out the
 * first and the last such address, so that a test is two comparisons and needs no register. */
typedef struct {
    uint32_t object; /* among the bounds; or SHARED_LIMITS */
    int32_t from, to;
} limit_rule;

typedef struct {
    int64_t first, last;
} address_limits;

typedef struct {
    twin_link link;
    patch_block block;
    uint64_t constants; /* the address of the original's BANK_VARIABLES */
} patch_header;

typedef struct {
    /* The kernel picks pointers from these arguments as it runs. The bounds of each of their words
     * follow those of the twin's other arguments, and then one that is empty. */
    cubin_span table;
    uint32_t bounds_count;       /* all of them */
    patch_header header;         /* without the launch's dynamic shared memory */
    bool has_only_static_shared; /* whatever a launch adds is not the kernel's */
    VEC(limit_rule) rules;
} patch_parameter;

static inline uint32_t patch_bounds_offset(uint32_t index)
{
    return sizeof(call_origin) + index * sizeof(bounds);
}

static inline uint32_t patch_limits_offset(const patch_parameter *p, uint32_t rule)
{
    return patch_bounds_offset(p->bounds_count) + sizeof(patch_header) +
           rule * sizeof(address_limits);
}

static inline uint32_t patch_parameter_bytes(const patch_parameter *p)
{
    return patch_limits_offset(p, p->rules.count);
}

/* Fills in all that follows the bounds, from them. */
void patch_parameter_complete(const patch_parameter *p, bounds *passed, uint32_t dynamic_bytes);

#endif
