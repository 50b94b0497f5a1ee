/* Each context's copy of the objects' ranges, for look-ups on the device. Changes are made to a
 * mirror on the host, and sent when a launch needs them. All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_RANGE_TABLE_H
#define WARPSAN_RUNTIME_RANGE_TABLE_H

#include "runtime/objects/objects.h"

CUresult range_table_create(context *c);
void range_table_destroy(context *c); /* after the context has ended */

/* Lists the object as its state says: a freed one has swapped bounds. */
void range_tables_add(object *o);
void range_tables_remove(object *o);

/* Whether another object is listed in its lane; and the lane of a level that has the fewest. */
bool range_tables_list_neighbours(const object *o);
unsigned range_tables_emptiest_lane(unsigned level);

/* Before a launch that may look ranges up. */
CUresult range_table_send(context *c);

/* How many such launches there have been. */
uint64_t range_table_uses(void);

/* Frees the tables that growth replaced. The context must be current, and have just been idle.
 * Call it without the lock, since the driver waits for whatever has been launched since. */
void range_table_trim(context *c);

/* device_state.c. Makes that table, and the rest of our own memory in a context. */
status context_prepare_for_twins(context *c, bool with_heap, diag *d);

#endif
