/* Tells what a file holds before a report replaces it. */
#ifndef WARPSAN_REPORT_WRITE_OLD_CONTENTS_H
#define WARPSAN_REPORT_WRITE_OLD_CONTENTS_H

typedef enum {
    HOLDS_SOMETHING_ELSE,
    HOLDS_LOG,        /* the JSON Lines of one run or check */
    HOLDS_MERGED_LOG, /* those of a merge */
    HOLDS_REPORT,     /* in another format */
} old_contents;

/* Looks at the two ends of the file. `prefix` is that of --prefix, or NULL. */
old_contents old_contents_of(const char *path, const char *prefix);

#endif
