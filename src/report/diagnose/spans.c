/* Spans are sorted by their starts, and each is linked to the last earlier one that holds its own.
 */
#include "report/diagnose/spans.h"

#include <stdlib.h>

static int order(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int compare_spans(const void *a, const void *b)
{
    const span *x = a, *y = b;
    if (x->start != y->start)
        return order(x->start, y->start);
    return x->end != y->end ? order(y->end, x->end) : order(x->depth, y->depth);
}

const span *span_around(const span *inner, uint64_t address)
{
    while (inner && inner->end <= address)
        inner = inner->outer;
    return inner;
}

void spans_nest(spans *all)
{
    if (all->count)
        qsort(all->at, all->count, sizeof *all->at, compare_spans);
    for (size_t i = 1; i < all->count; i++)
        all->at[i].outer = span_around(&all->at[i - 1], all->at[i].start);
}

const span *spans_find(const spans *all, uint64_t address)
{
    size_t low = 0;
    for (size_t high = all->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (all->at[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? span_around(&all->at[low - 1], address) : NULL;
}
