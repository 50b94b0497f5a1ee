/* What the program asks of the driver that we do not understand. None of it needs the lock. */
#ifndef WARPSAN_RUNTIME_UNKNOWN_H
#define WARPSAN_RUNTIME_UNKNOWN_H

#include "runtime/core/driver.h"

/* Whether anything has happened that may bear on any later launch, so that none can be proved. */
bool driver_use_is_unknown(void);

/* A function that calls `function`, and records that it was called. */
void *unknown_function_wrap(const char *name, void *function);

/* For an attribute that the driver has accepted, and that lasts. */
void unknown_check_function_attribute(CUfunction_attribute which);
void unknown_check_node_attribute(CUlaunchAttributeID which);

/* Says so if it is not. */
bool launch_attribute_is_known(CUlaunchAttributeID which);

#endif
