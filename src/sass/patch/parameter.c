/* The host's share of the tests, which it does at each launch. */
#include "sass/patch/parameter.h"

/* No address passes for an object that is dead or missing. */
static address_limits limits_of(bounds object, limit_rule rule)
{
    if (object.lo >= object.hi)
        return (address_limits){INT32_MAX, INT32_MIN};
    return (address_limits){object.lo - rule.from, object.hi - rule.to};
}

void patch_parameter_complete(const patch_parameter *p, bounds *passed, uint32_t dynamic_bytes)
{
    patch_header *header = (patch_header *)(passed + p->bounds_count);
    *header = p->header;
    header->block.shared_bytes += p->has_only_static_shared ? 0 : dynamic_bytes;
    bounds shared = {header->block.shared_start,
                     (int64_t)header->block.shared_start + header->block.shared_bytes};
    address_limits *limits = (address_limits *)(header + 1);
    VEC_EACH (rule, p->rules)
        *limits++ = limits_of(rule->object == SHARED_LIMITS ? shared : passed[rule->object], *rule);
}
