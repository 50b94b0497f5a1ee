/* The results of the analyses as text. Code is named by its line in the PTX. */
#ifndef WARPSAN_TESTS_ANALYSIS_DESCRIBE_H
#define WARPSAN_TESTS_ANALYSIS_DESCRIBE_H

#include "analysis/program.h"

typedef void describer(const routine *r, strbuf *out);

describer describe_flow;  /* blocks, edges, dominators and loops */
describer describe_phis;  /* their inputs, and the steps of induction variables */
describer describe_sites; /* their extents and roots */

#endif
