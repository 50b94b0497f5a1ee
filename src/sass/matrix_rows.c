/* The encodings of matrix instructions. */
#include "sass/encoding.h"

const sass_row sass_matrix_rows[] = {{0}};
