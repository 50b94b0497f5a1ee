/* Every function that the toolkit's cuda.h declares. gate.c replaces those that look others up. */
#include "runtime/gate/gate.h"

#define PER_THREAD(name, base, parameters, arguments) FUNCTION(name, parameters, arguments)

enum {
#define FUNCTION(name, parameters, arguments) INDEX_##name,
#include "driver_functions.def"
#undef FUNCTION
};

#define FUNCTION(name, parameters, arguments)              \
    __attribute__((weak)) CUresult name parameters         \
    {                                                      \
        gate_entry *entry_ = &gate_entries[INDEX_##name];  \
        uint64_t mark_ = gate_enter();                     \
        __typeof__(&(name)) next_ = entry_->next;          \
        return gate_leave(entry_, mark_, next_ arguments); \
    }
#include "driver_functions.def"
#undef FUNCTION

gate_entry gate_entries[] = {
#define FUNCTION(name, parameters, arguments) {#name, (void *)(name)},
#include "driver_functions.def"
    {0},
};
