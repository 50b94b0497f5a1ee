/* Stands in for cuBLAS, which need not be installed: it starts the way NVIDIA's libraries do. */
#include "cpu/api.h"

EXPORT int start(void)
{
    const void *table;
    return cuInit(0) || cuGetExportTable(&table, &(CUuuid){0});
}
