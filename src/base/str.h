/* Borrowed byte strings, and a buffer that builds text. */
#ifndef WARPSAN_BASE_STR_H
#define WARPSAN_BASE_STR_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const char *at; /* not terminated */
    size_t length;
} str;

/* For printf's "%.*s". */
#define STR_ARG(s) (int)(s).length, (s).at

static inline str str_of(const char *text)
{
    return (str){text, strlen(text)};
}

static inline bool str_equal(str a, str b)
{
    return a.length == b.length && (!a.length || memcmp(a.at, b.at, a.length) == 0);
}

static inline bool str_is(str s, const char *text)
{
    return str_equal(s, str_of(text));
}

static inline bool text_is(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static inline bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Zeroed is empty. Once anything is added, `at` is terminated heap memory. */
typedef struct {
    char *at;
    size_t length, capacity;
} strbuf;

void strbuf_add(strbuf *out, str text);
void strbuf_puts(strbuf *out, const char *text);
__attribute__((format(printf, 2, 3))) void strbuf_printf(strbuf *out, const char *format, ...);
void strbuf_vprintf(strbuf *out, const char *format, va_list args);

/* Adds the formatted arguments of the variadic function that it stands in. */
#define STRBUF_FORMAT(out, format)          \
    do {                                    \
        va_list args_;                      \
        va_start(args_, format);            \
        strbuf_vprintf(out, format, args_); \
        va_end(args_);                      \
    } while (0)

/* Hands the text to the caller to free, and leaves the buffer empty. */
__attribute__((returns_nonnull)) char *strbuf_take(strbuf *out);
void strbuf_free(strbuf *out);

typedef struct {
    char text[48];
} digits_text;

/* "4,000" */
digits_text grouped(uint64_t n);

#endif
