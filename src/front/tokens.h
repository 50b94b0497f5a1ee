/* Enough of C++'s lexical rules to leave comments and literals alone. */
#ifndef WARPSAN_FRONT_TOKENS_H
#define WARPSAN_FRONT_TOKENS_H

#include <stddef.h>

/* The length of the comment, literal or word at `at`; else 1. The text is terminated. */
size_t token_length(const char *at);

#endif
