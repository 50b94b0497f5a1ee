/* Every function that the toolkit's cuda.h declares. forwarder.c replaces those that look others
 * up. */
#include "runtime/forwarder/forwarder.h"

#define PER_THREAD(name, base, parameters, arguments) FUNCTION(name, parameters, arguments)

enum {
#define FUNCTION(name, parameters, arguments) INDEX_##name,
#include "driver_functions.def"
#undef FUNCTION
};

#define FUNCTION(name, parameters, arguments)                       \
    __attribute__((weak)) CUresult name parameters                  \
    {                                                               \
        forwarder_entry *entry_ = &forwarder_entries[INDEX_##name]; \
        uint64_t mark_ = forwarder_enter();                         \
        __typeof__(&(name)) next_ = entry_->next;                   \
        return forwarder_leave(entry_, mark_, next_ arguments);     \
    }
#include "driver_functions.def"
#undef FUNCTION

forwarder_entry forwarder_entries[] = {
#define FUNCTION(name, parameters, arguments) {#name, (void *)(name)},
#include "driver_functions.def"
    {0},
};
