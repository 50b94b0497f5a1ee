/* Steps over the tokens of a C++ source. */
#include "front/respell.h"

#include "base/str.h"

#include <ctype.h>

static bool is_word_char(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

size_t token_length(const char *at)
{
    size_t length = 1;
    if (text_starts_with(at, "//"))
        return strcspn(at, "\n");
    if (text_starts_with(at, "/*")) {
        const char *end = strstr(at + 2, "*/");
        return end ? (size_t)(end - at) + 2 : strlen(at);
    }
    if (*at == '"' || *at == '\'') {
        while (at[length] && at[length] != *at && at[length] != '\n')
            length += at[length] == '\\' && at[length + 1] ? 2 : 1;
        return length + (at[length] == *at);
    }
    while (is_word_char(*at) && is_word_char(at[length]))
        length++;
    return length;
}
