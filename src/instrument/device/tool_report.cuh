/* How the device code of a tool that is added to the memory tool reports. */
#ifndef WARPSAN_INSTRUMENT_DEVICE_TOOL_REPORT_CUH
#define WARPSAN_INSTRUMENT_DEVICE_TOOL_REPORT_CUH

#define WARPSAN_ADDED_TOOL
#include "instrument/device/report.cuh"

/* Counts a fault. The first of each variant at a place gets a report, which names the thread; the
 * caller fills in the rest, and publishes it as FAULT_OF_TOOL. The others get NULL. */
ABI_FUNCTION device_report *tool_report(uint32_t place, call_origin origin, uint32_t variant)
{
    device_report *r = claim_report(FAULT_OF_TOOL, place, origin, variant);
    if (r)
        describe(in_global(r), place, origin, 0, 0, {});
    return r;
}

/* Makes the launch count as partial. The reason is the first of the report's details. */
ABI_FUNCTION void tool_unchecked(uint32_t place, call_origin origin, uint32_t reason)
{
    device_report *r = claim_report(FAULT_UNCHECKED, place, origin, reason);
    if (r) {
        describe(in_global(r), place, origin, 0, 0, {});
        r->details[0] = reason;
        publish(r, FAULT_UNCHECKED);
    }
}

#endif
