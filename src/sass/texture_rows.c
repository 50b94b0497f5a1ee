/* The encodings of texture instructions. */
#include "sass/encoding.h"

const sass_row sass_texture_rows[] = {{0}};
