/* Finds a symbol in a library that the program has loaded, even privately as Python does. */
#ifndef WARPSAN_RUNTIME_LOADED_SYMBOL_H
#define WARPSAN_RUNTIME_LOADED_SYMBOL_H

#include <dlfcn.h>
#include <stddef.h>

static inline void *loaded_symbol(const char *library, const char *symbol)
{
    void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    void *found = handle ? dlsym(handle, symbol) : NULL;
    dlerror();
    return found;
}

#endif
