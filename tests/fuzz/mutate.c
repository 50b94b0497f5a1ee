/* Mutations that tend to leave a text well formed, so that they reach what lies behind a parser. */
#include "targets.h"

#include <ctype.h>
#include <stdlib.h>

typedef struct {
    char *text;
    size_t length, capacity;
    unsigned random;
} mutator;

static size_t below(mutator *m, size_t limit)
{
    return (size_t)rand_r(&m->random) % limit;
}

static bool in_line(char c)
{
    return c != '\n';
}

static bool in_word(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$' || c == '%';
}

/* The run of such characters at a random place. It may be empty. */
static str pick(mutator *m, bool (*belongs)(char))
{
    size_t start = below(m, m->length), end = start;
    while (start && belongs(m->text[start - 1]))
        start--;
    while (end < m->length && belongs(m->text[end]))
        end++;
    return (str){m->text + start, end - start};
}

static str pick_line(mutator *m)
{
    str line = pick(m, in_line);
    line.length += line.at + line.length < m->text + m->length;
    return line;
}

/* Words of a kind are both numbers, or start alike and follow the same character. */
static bool are_alike(const mutator *m, str a, str b)
{
    if (!a.length || !b.length || a.at == m->text || b.at == m->text || str_equal(a, b))
        return false;
    if (isdigit((unsigned char)a.at[0]))
        return isdigit((unsigned char)b.at[0]);
    if (a.at[0] == '%' || a.at[0] == '$')
        return a.at[0] == b.at[0];
    return a.at[-1] == b.at[-1];
}

static str pick_replacement(mutator *m, str word)
{
    static const char *const edges[] = {"0",
                                        "1",
                                        "-1",
                                        "31",
                                        "32",
                                        "64",
                                        "65536",
                                        "2147483647",
                                        "2147483648",
                                        "-2147483648",
                                        "4294967295",
                                        "9223372036854775807",
                                        "9223372036854775808"};
    if (word.length && isdigit((unsigned char)word.at[0]) && below(m, 2))
        return str_of(edges[below(m, COUNT_OF(edges))]);
    str other = pick(m, in_word);
    for (int tries = 0; tries < 30 && !are_alike(m, word, other); tries++)
        other = pick(m, in_word);
    return other;
}

static size_t replace(mutator *m, str old, str fresh)
{
    size_t start = old.at - m->text, after = m->length - start - old.length;
    if (start + fresh.length + after > m->capacity)
        return m->length;
    char *copy = memcpy(heap_alloc(fresh.length), fresh.at, fresh.length);
    memmove(m->text + start + fresh.length, old.at + old.length, after);
    memcpy(m->text + start, copy, fresh.length);
    free(copy);
    return start + fresh.length + after;
}

size_t mutate_text(char *text, size_t length, size_t capacity, unsigned seed)
{
    mutator m = {text, length, capacity, seed};
    str line = pick_line(&m), word = pick(&m, in_word);
    switch (below(&m, 6)) {
    case 0:
        return replace(&m, line, str_of(""));
    case 1:
        return replace(&m, (str){line.at, 0}, pick_line(&m));
    default:
        return replace(&m, word, pick_replacement(&m, word));
    }
}
