/* What order.c knows of the streams, for order_uses.c. All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_ORDER_CLOCKS_H
#define WARPSAN_RUNTIME_ORDER_CLOCKS_H

#include "runtime/host/order.h"

typedef struct stream_record stream_record;

typedef struct {
    unsigned stream;
    uint64_t time;
    uint64_t all_done; /* the host knew by then that all work up to this time had ended */
} moment;

/* Whether the uses of memory are held to the order, which a tool may follow for its own ends. */
bool order_holds_memory(void);

/* The program has allocated stream-ordered memory. */
void clocks_start(void);

/* Both give NULL while no order is followed. The second numbers one more piece of work. */
stream_record *clocks_of_stream(CUstream stream);
stream_record *clocks_advance(CUstream stream);

moment clocks_now(const stream_record *s);
bool clocks_come_after(const stream_record *s, moment earlier);
/* Whether a flag in memory may order the stream after that moment. */
bool clocks_may_come_after(const stream_record *s, moment earlier);

#endif
