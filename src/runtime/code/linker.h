/* What the program gave to the driver's linker, whose output holds no PTX. */
#ifndef WARPSAN_RUNTIME_LINKER_H
#define WARPSAN_RUNTIME_LINKER_H

#include "image/image.h"

/* If the image is the output of a link, gives it that link's inputs as its units. Needs the lock.
 */
void linker_add_units(image *img);

#endif
