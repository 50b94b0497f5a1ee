/* Runs forms on the executor, and reduces results to what is kept of them. */
#ifndef WARPSAN_TESTS_CONFORMANCE_RESULTS_H
#define WARPSAN_TESTS_CONFORMANCE_RESULTS_H

#include "conformance/forms.h"

/* Fills the whole table. Fails the test if the launch fails. */
void results_compute(const form *f, form_table table);

/* Whether two results count as the same. */
bool results_agree(const family *rules, const operand_kind *kind, uint64_t ours, uint64_t recorded);

/* Appends a word: a digest of all the results, or if they are approximate, a sample of them. */
void results_summarise(const family *rules, const form *f, form_table table, strbuf *out);

/* Whether the results match such a word. */
bool results_match(const family *rules, const form *f, form_table table, str summary);

#endif
