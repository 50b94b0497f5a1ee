/* One table for each family of architectures. */
#include "sass/bank_layout.h"

#include "base/memory.h"

/* Each is what the assembler reads for the PTX of that meaning; tests/lift holds them to it. */
static const bank_layout before_sm_90 = {.shared_window = 0x18,
                                         .local_window = 0x20,
                                         .bank_window = 0x40,
                                         .constants = 0x50,
                                         .block_size = 0,
                                         .grid_size = 0xc,
                                         .stack_top = 0x28,
                                         .dynamic_shared_bytes = 0x2c,
                                         .environment = 0x88,
                                         .reserved_shared = {0x120, 0x124}};
static const bank_layout sm_90 = {.local_window = 0x20,
                                  .argument_window = 0x198,
                                  .constants = 0xd0,
                                  .block_size = 0,
                                  .grid_size = 0xc,
                                  .stack_top = 0x28,
                                  .dynamic_shared_bytes = 0x2c,
                                  .environment = 0x40,
                                  .reserved_shared = {0x68, 0x6c}};
static const bank_layout after_sm_90 = {.local_window = 0x2f8,
                                        .argument_window = 0x348,
                                        .constants = 0x120,
                                        .block_size = 0x360,
                                        .grid_size = 0x370,
                                        .stack_top = 0x37c,
                                        .dynamic_shared_bytes = 0x2ac,
                                        .environment = 0x250,
                                        .reserved_shared = {0x278, 0x27c}};

static const struct {
    unsigned sm;
    const bank_layout *layout;
} layouts[] = {
    {75, &before_sm_90}, {80, &before_sm_90}, {86, &before_sm_90}, {87, &before_sm_90},
    {88, &before_sm_90}, {89, &before_sm_90}, {90, &sm_90},        {100, &after_sm_90},
    {103, &after_sm_90}, {110, &after_sm_90}, {120, &after_sm_90}, {121, &after_sm_90},
};

const bank_layout *bank_layout_of(unsigned sm)
{
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (layouts[i].sm == sm)
            return layouts[i].layout;
    return NULL;
}
