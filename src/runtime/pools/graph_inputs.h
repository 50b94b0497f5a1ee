/* The regions that a graph's node pointed into when it was made. One that has died since is dead to
 * the node, whatever has its address now. All of it needs the lock. */
#ifndef WARPSAN_RUNTIME_GRAPH_INPUTS_H
#define WARPSAN_RUNTIME_GRAPH_INPUTS_H

#include "runtime/host/copies.h"
#include "runtime/pools/region_bounds.h"

typedef struct graph_inputs graph_inputs; /* NULL is empty */

/* Whether that stack, which instantiates a graph, is of a framework that compares addresses before
 * each replay. Its graphs rightly work on whatever is there. */
bool graph_maker_checks_addresses(const host_stack *stack);

/* Of any word that may be a pointer. */
void graph_inputs_add(graph_inputs **inputs, uint64_t word);
void graph_inputs_clear(graph_inputs **inputs);

/* `object` is NULL unless the pointer's region has died. */
pointed_region graph_input_if_dead(const graph_inputs *inputs, uint64_t pointer);

/* Reports a range that lies in such a region. The memory is still the pool's, so the work may run.
 */
void graph_input_report(const graph_inputs *inputs, const char *api, host_access range,
                        const host_stack *stack);

#endif
