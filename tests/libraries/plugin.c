/* Is opened privately, and needs the older stand-in for cuBLAS, which only its own scope has. */
#define _GNU_SOURCE
#include <dlfcn.h>

int cublasSscal_v2(void *handle, int n, const float *alpha, void *x, int incx);

int scale(void *handle, int n, void *x)
{
    if (!dlsym(RTLD_DEFAULT, "scale") || dlsym(RTLD_NEXT, "scale"))
        return 1;
    /* At fault in: plugin */
    return cublasSscal_v2(handle, n, &(float){1}, x, 1);
}
