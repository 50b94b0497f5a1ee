/* Tells what a file holds before a report replaces it. */
#include "report/write/old_contents.h"

#include "base/text.h"

#include <ctype.h>
#include <fcntl.h>
#include <unistd.h>

enum { END_BYTES = 1 << 14 };

static const char *read_at(arena *mem, int fd, off_t offset)
{
    char *bytes = arena_alloc(mem, END_BYTES);
    ssize_t length = pread(fd, bytes, END_BYTES, offset);
    return text_normalise(mem, (str){bytes, MAX(length, 0)}).at;
}

/* A report stays one after it has been through a formatter. */
static const char *without_spaces(arena *mem, const char *text)
{
    char *dense = arena_alloc(mem, strlen(text) + 1);
    for (char *to = dense; *text; text++)
        if (!isspace((unsigned char)*text))
            *to++ = *text;
    return dense;
}

static bool starts_with_record(arena *mem, const char *dense, const char *type)
{
    return text_starts_with(dense, arena_printf(mem, "{\"type\":\"%s\"", type));
}

static bool is_log(arena *mem, const char *dense)
{
    static const char *const types[] = {"start", "finding", "note", "kernel", "summary"};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (starts_with_record(mem, dense, types[i]))
            return true;
    return false;
}

static bool is_merged(const char *dense_tail)
{
    const char *summary = strstr(dense_tail, "{\"type\":\"summary\"");
    return summary && strstr(summary, "\"runs\":");
}

static bool is_sarif(const char *dense)
{
    return *dense == '{' && strstr(dense, "/sarif-") && strstr(dense, "\"runs\":[");
}

static bool is_page(const char *head)
{
    return text_starts_with(head, "<!DOCTYPE html>") &&
           (strstr(head, "<title>warpsan: ") || strstr(head, ", by warpsan "));
}

/* Suppressions that a person wrote have the same form, but lack the tool's own sentences. */
static bool is_saved_xml(const char *dense)
{
    return *dense == '<' && strstr(dense, "<ComputeSanitizerOutput") &&
           (strstr(dense, "<what><text>") || !strstr(dense, "<record>"));
}

static bool is_text_report(arena *mem, const char *head, const char *tail, const char *prefix)
{
    const char *summary = strstr(tail, " ERROR SUMMARY: ");
    bool ends_in_summary = summary && strcspn(summary, "\n") + 1 == strlen(summary);
    return ends_in_summary || text_starts_with(head, "========= ") ||
           (prefix && text_starts_with(head, arena_printf(mem, "%s ", prefix)));
}

static old_contents sort(arena *mem, const char *head, const char *tail, const char *prefix)
{
    const char *dense = without_spaces(mem, head);
    if (is_log(mem, dense))
        return is_merged(without_spaces(mem, tail)) ? HOLDS_MERGED_LOG : HOLDS_LOG;
    bool is_report = starts_with_record(mem, dense, "profile") || is_sarif(dense) ||
                     is_page(head) || is_saved_xml(dense) ||
                     is_text_report(mem, head, tail, prefix);
    return is_report ? HOLDS_REPORT : HOLDS_SOMETHING_ELSE;
}

old_contents old_contents_of(const char *path, const char *prefix)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return HOLDS_SOMETHING_ELSE;
    arena *mem = arena_create();
    off_t tail_start = lseek(fd, 0, SEEK_END) - END_BYTES;
    old_contents held =
        sort(mem, read_at(mem, fd, 0), read_at(mem, fd, MAX(tail_start, 0)), prefix);
    arena_destroy(mem);
    close(fd);
    return held;
}
