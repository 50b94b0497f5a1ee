/* Prints a line for each function of the table: its library, symbol, letter, width and parameters.
 * Fails if a row names a parameter that it lacks. */
#include "runtime/libraries/doors.h"

#include <stdio.h>

int main(void)
{
    size_t count;
    door *const *doors = doors_all(&count);
    for (size_t i = 0; i < count; i++) {
        const door *d = doors[i];
        signature s;
        if (!door_read_signature(d, &s) || door_named(d->symbol) != d) {
            fprintf(stderr, "the row of %s is wrong\n", d->symbol);
            return 1;
        }
        printf("%s %s %c %d %s\n", d->library->name, d->symbol, d->letter ? d->letter : '-',
               d->is_64_bit ? 64 : 32, d->row->parameters);
    }
    return 0;
}
