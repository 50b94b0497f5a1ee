/* The binary interface that PyTorch's allocators share. */
#ifndef WARPSAN_RUNTIME_TORCH_ALLOCATOR_H
#define WARPSAN_RUNTIME_TORCH_ALLOCATOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { TORCH_DEVICE_TYPE_CUDA = 1 };

typedef struct {
    int8_t type, index;
} torch_device;

/* c10::DataPtr. Like that, it is returned through memory. */
typedef struct {
    void *data;
    void (*deleter)(void *context);
    void *context;
    torch_device device;
} data_pointer;

typedef data_pointer allocate_function(void *self, size_t size_bytes);

/* torch.c. Whether the name of the allocator's class has that part. It may be NULL. */
bool torch_allocator_is(const void *allocator, const char *class_name);
/* Puts `ours` in the place of the class's allocate, which `real` gets first. Needs the lock. */
bool torch_allocator_replace(void *allocator, allocate_function *ours, allocate_function **real);

/* torch_pinned.c. Takes the lock. */
void torch_attach_pinned(void);

#endif
