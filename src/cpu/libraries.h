/* NVIDIA's libraries, which the CPU device cannot run and the shim does not look into. */
#include "image/closed.h"
