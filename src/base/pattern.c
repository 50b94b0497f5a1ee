/* Regular expressions, by PCRE2's matcher that never backtracks, so that none takes exponential
 * time. */
#include "base/pattern.h"

#include "base/memory.h"

#include <stdlib.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* The matcher keeps two lists of states, of three integers each. A compiled pattern has fewer
 * states than bytes. */
enum { WORKSPACE_INTS_PER_BYTE = 6 };

static bool finds(const pcre2_code *code, const char *text)
{
    size_t code_bytes = 0;
    pcre2_pattern_info(code, PCRE2_INFO_SIZE, &code_bytes);
    size_t ints = code_bytes * WORKSPACE_INTS_PER_BYTE;
    int *workspace = heap_alloc(ints * sizeof(int));
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    int result = pcre2_dfa_match(code, (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0,
                                 PCRE2_DFA_SHORTEST, match, NULL, workspace, ints);
    pcre2_match_data_free(match);
    free(workspace);
    return result >= 0;
}

status pattern_match(const char *pattern, const char *text, bool *matches, diag *d)
{
    int error;
    size_t position;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                                     PCRE2_DOTALL | PCRE2_DOLLAR_ENDONLY, &error, &position, NULL);
    if (!code) {
        char why[128];
        pcre2_get_error_message(error, (PCRE2_UCHAR *)why, sizeof why);
        return DIAG(d, ST_BAD_INPUT, "'%.200s' is no regular expression: %s", pattern, why);
    }
    uint32_t back_references = 0;
    pcre2_pattern_info(code, PCRE2_INFO_BACKREFMAX, &back_references);
    if (!back_references)
        *matches = finds(code, text);
    pcre2_code_free(code);
    return back_references
               ? DIAG(d, ST_UNSUPPORTED,
                      "cannot take the regular expression '%.200s': it has a back-reference",
                      pattern)
               : ST_OK;
}
