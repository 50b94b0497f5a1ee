/* The first of a scheme's two interfaces: where buffers lie, and the metadata kept about them. */
#ifndef WARPSAN_SCHEME_LAYOUT_H
#define WARPSAN_SCHEME_LAYOUT_H

#include "scheme/abi.h"
#include "scheme/options.h"

#include <stddef.h>

/* What a layout may do to the device. Mappings are whole granules. */
typedef struct {
    bool (*map)(uint64_t address, uint64_t size_bytes); /* new memory, of any content */
    bool (*alias)(uint64_t address, uint64_t mapping);  /* the same memory once more */
    void (*unmap)(uint64_t mapping);                    /* its aliases first */
    void (*clear)(uint64_t address, size_t size_bytes); /* before the buffer is handed out */

    /* These take effect in order, before the next launch, unless their memory is unmapped. */
    void (*write)(uint64_t address, const void *from, size_t size_bytes);
    void (*fill)(uint64_t address, uint32_t value, unsigned value_bytes, size_t count);
} scheme_device;

typedef struct {
    uint64_t base, size_bytes;
    uint64_t start, end; /* the addresses that are this buffer's alone */
} scheme_buffer;

typedef struct {
    /* The addresses that it needs reserved. */
    uint64_t first_address, end_address;

    /* Returns the state that the others take, which lasts as long as the process. */
    void *(*create)(const scheme_config *config, const scheme_device *device);
    /* Given the size, fills in the rest. False if there is no room. */
    bool (*place)(void *state, scheme_buffer *buffer);
    void (*release)(void *state, scheme_buffer buffer);
    /* Before a launch, writes what the other two have put off. False if there is no room. */
    bool (*publish)(void *state);
} scheme_layout;

#endif
