/* Formats a kernel's printf. Each conversion is rebuilt from checked parts before the host's
 * printf sees it, and every byte is fetched as the thread itself would fetch it. */
#include "cpu/exec/access.h"
#include "cpu/exec/builtin.h"
#include "cpu/exec/lanes.h"

#include <ctype.h>
#include <stdio.h>

enum { MAX_FIELD = 1 << 16, MAX_FLAGS = 5 };

typedef struct {
    caller caller;
    uint64_t format, arguments; /* the next of each */
    int used;
    strbuf *out;
} printer;

/* % flags width .precision length letter */
typedef struct {
    char flags[MAX_FLAGS + 2];
    int width, precision; /* a negative precision is none */
    unsigned size_bytes;
    char letter;
} conversion;

static uint64_t fetch(caller c, uint64_t address, uint32_t size_bytes)
{
    uint64_t value = 0;
    access_form form = {SPACE_GENERIC, size_bytes, 1, ACCESS_READ};
    memcpy(&value, access_lane(c.warp, c.uop, c.lane, address, form), size_bytes);
    return value;
}

void format_string(caller c, uint64_t address, size_t limit, strbuf *out)
{
    if (!address) {
        strbuf_puts(out, "(null)");
        return;
    }
    char letter;
    for (size_t i = 0; i < limit && (letter = (char)fetch(c, address + i, 1)); i++)
        strbuf_add(out, (str){&letter, 1});
}

static char peek(const printer *p)
{
    return (char)fetch(p->caller, p->format, 1);
}

static bool accept(printer *p, const char *letters)
{
    bool found = peek(p) && strchr(letters, peek(p));
    p->format += found;
    return found;
}

/* Arguments are promoted as in C, and each is aligned to its size. */
static uint64_t next_argument(printer *p, uint32_t size_bytes)
{
    uint64_t address = ALIGN_UP(p->arguments, size_bytes);
    p->arguments = address + size_bytes;
    p->used++;
    return fetch(p->caller, address, size_bytes);
}

static int parse_number(printer *p)
{
    if (accept(p, "*"))
        return (int)int_clamp((int32_t)next_argument(p, 4), -MAX_FIELD, MAX_FIELD);
    int number = 0;
    for (; isdigit((unsigned char)peek(p)); p->format++)
        number = MIN(number * 10 + (peek(p) - '0'), MAX_FIELD);
    return number;
}

static conversion parse_conversion(printer *p)
{
    conversion c = {.flags = "%", .precision = -1, .size_bytes = 4};
    for (char flag = peek(p); accept(p, "-+ #0"); flag = peek(p))
        if (!strchr(c.flags, flag))
            c.flags[strlen(c.flags)] = flag;
    c.width = parse_number(p);
    if (accept(p, "."))
        c.precision = parse_number(p);
    while (accept(p, "h"))
        c.size_bytes = MAX(c.size_bytes / 2, 1);
    while (accept(p, "lLzjt"))
        c.size_bytes = 8;
    c.letter = peek(p);
    p->format += c.letter != 0;
    return c;
}

static void pad(strbuf *out, size_t start, conversion c)
{
    size_t length = out->length - start, width = (size_t)abs(c.width);
    if (length >= width)
        return;
    strbuf_printf(out, "%*s", (int)(width - length), "");
    if (c.width > 0 && !strchr(c.flags, '-')) {
        memmove(out->at + start + width - length, out->at + start, length);
        memset(out->at + start, ' ', width - length);
    }
}

static void print_integer(printer *p, conversion c)
{
    char spec[32];
    (void)snprintf(spec, sizeof spec, "%s*.*ll%c", c.flags, c.letter);
    unsigned unused_bits = 64 - 8 * c.size_bytes;
    uint64_t top = next_argument(p, MAX(c.size_bytes, 4)) << unused_bits;
    if (c.letter == 'd' || c.letter == 'i')
        strbuf_printf(p->out, spec, c.width, c.precision, (long long)top >> unused_bits);
    else
        strbuf_printf(p->out, spec, c.width, c.precision, (unsigned long long)top >> unused_bits);
}

static void print_real(printer *p, conversion c)
{
    char spec[32];
    (void)snprintf(spec, sizeof spec, "%s*.*%c", c.flags, c.letter);
    strbuf_printf(p->out, spec, c.width, c.precision, f64_of(next_argument(p, 8)));
}

/* False if the letter names no conversion. */
static bool print_conversion(printer *p, conversion c)
{
    size_t start = p->out->length;
    if (!c.letter)
        return false;
    if (strchr("diouxX", c.letter))
        print_integer(p, c);
    else if (strchr("aAeEfFgG", c.letter))
        print_real(p, c);
    else if (c.letter == 'c')
        strbuf_add(p->out, (str){&(char){(char)next_argument(p, 4)}, 1});
    else if (c.letter == 'p')
        strbuf_printf(p->out, "%p", host_pointer(next_argument(p, 8)));
    else if (c.letter == 's')
        format_string(p->caller, next_argument(p, 8),
                      c.precision < 0 ? SIZE_MAX : (size_t)c.precision, p->out);
    else if (c.letter == '%')
        strbuf_puts(p->out, "%");
    else
        return false;
    pad(p->out, start, c);
    return true;
}

int format_printf(caller c, uint64_t format, uint64_t arguments, strbuf *out)
{
    printer p = {c, format, arguments, 0, out};
    while (peek(&p)) {
        uint64_t start = p.format++;
        if (fetch(c, start, 1) != '%' || !print_conversion(&p, parse_conversion(&p)))
            format_string(c, start, p.format - start, out);
    }
    return p.used;
}
