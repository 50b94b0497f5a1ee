/* Makes findings of the device's reports. All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_DEVICE_REPORTS_H
#define WARPSAN_RUNTIME_DEVICE_REPORTS_H

#include "channel/finding.h"
#include "instrument/device/abi.h"

/* Returns whether it was an error, and not a doubt. */
bool device_report_send(const device_report *r, uint64_t count);

/* They last as long as the process. */
frames frames_of_place(code_place place);

#endif
