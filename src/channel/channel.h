/* What passes between the warpsan process and the processes that it checks.
 *
 * All of it lies in one private folder, named by the variable WARPSAN_RUN: a shared block of
 * settings and counters, and a log of events. Both outlive a process that crashes. */
#ifndef WARPSAN_CHANNEL_CHANNEL_H
#define WARPSAN_CHANNEL_CHANNEL_H

#include "channel/finding.h"
#include "channel/tools.h"

#include <limits.h>
#include <stdatomic.h>

/* The run folder also holds a link of this name to the driver that the shim forwards to. */
#define CHANNEL_DRIVER_LINK "libwarpsan-driver.so"
/* Where the gate is libcuda.so.1, the shim has this name. */
#define CHANNEL_SHIM_LINK "libwarpsan-shim.so"

typedef enum { PROOFS_ON, PROOFS_OFF, PROOFS_VERIFY } proof_mode;

typedef enum { MACHINE_CODE_AUTO, MACHINE_CODE_PATCH, MACHINE_CODE_OFF } machine_code_mode;

/* Techniques that `--disable` switches off, to measure what each contributes: id, name. */
#define TECHNIQUES(X)                       \
    X(LOOP_CHECKS, "loop-checks")           \
    X(BLOCK_CHECKS, "block-checks")         \
    X(MERGED_CHECKS, "merged-checks")       \
    X(TABLE_CHECKS, "table-checks")         \
    X(SPECULATION, "speculation")           \
    X(STAND_IN_PATCHES, "stand-in-patches") \
    X(REGISTER_LIMIT, "register-limit")     \
    X(VERDICT_MEMORY, "verdict-memory")     \
    X(LIBRARY_CALLS, "library-calls")

typedef enum {
#define X(id, name) TECHNIQUE_##id,
    TECHNIQUES(X)
#undef X
} technique;

/* id, name for `--scheme` */
#define SCHEMES(X)                        \
    X(DEFAULT, "default")                 \
    X(CUSAFE, "cusafe")                   \
    X(LMI, "lmi")                         \
    X(GPUARMOR, "gpuarmor")               \
    X(GPUARMOR_HWONLY, "gpuarmor-hwonly") \
    X(GASAN_128, "gasan-128")             \
    X(GASAN_256, "gasan-256")

typedef enum {
#define X(id, name) SCHEME_##id,
    SCHEMES(X)
#undef X
} scheme_id;

static inline const char *scheme_id_name(scheme_id scheme)
{
#define X(id, name) name,
    return (const char *[]){SCHEMES(X)}[scheme];
#undef X
}

/* What a faulty access ends. */
typedef enum { DESTROY_NOTHING, DESTROY_KERNEL, DESTROY_CONTEXT } destroy_mode;

/* Which races on stream-ordered memory are reported. */
typedef enum { RACES_ALL, RACES_USE_BEFORE_ALLOC, RACES_USE_AFTER_FREE, RACES_NONE } race_mode;

typedef enum {
    API_ERRORS_NO,
    API_ERRORS_EXPLICIT,
    API_ERRORS_EXTENDED,
    API_ERRORS_ALL
} api_error_mode;

enum { SETTING_TEXT_BYTES = 4096 };

/* Zeroed holds the defaults. */
typedef struct {
    tool_mask tools;
    scheme_id scheme;
    char scheme_options[SETTING_TEXT_BYTES]; /* KEY[=VALUE], with commas between */
    bool profile;                            /* the run is that of `warpsan profile` */
    proof_mode proofs;
    machine_code_mode machine_code;
    bool leak_check;
    bool host_pointers_are_errors;
    bool driver_allocator;
    bool list_kernels;
    bool has_suppressions;
    bool blocking_launches;
    bool nvtx_off, frameworks_off;
    destroy_mode destroy_on_error;
    race_mode stream_races;
    bool races_of_same_value;
    api_error_mode api_errors;
    uint64_t padding_bytes;             /* at least this much is invalid after each allocation */
    uint64_t launch_skip, launch_count; /* of launches that pass the filters; a count of 0 is all */
    char kernel_names[SETTING_TEXT_BYTES], excluded_kernel_names[SETTING_TEXT_BYTES];
    bool checks_only_root;                  /* of the program's processes */
    char process_names[SETTING_TEXT_BYTES]; /* a filter, like those above */
    unsigned disabled;                      /* a bit for each technique */
    uint64_t cache_limit_bytes;             /* 0 for the default */
    char cache_folder[PATH_MAX];            /* empty for no cache */
} run_settings;

typedef struct {
    _Atomic uint64_t proved, checked, guarded;
    _Atomic uint64_t library;    /* made inside a library call whose operands were checked */
    _Atomic uint64_t partial;    /* of the checked */
    _Atomic uint64_t skipped;    /* left out by the filters, so on none of the three routes */
    _Atomic uint64_t processes;  /* that initialised CUDA */
    _Atomic uint64_t unrecorded; /* entries that the profile's journal lost */
    _Atomic uint64_t unfinished_processes; /* that initialised CUDA, and may have more to tell */
    _Atomic uint64_t excluded_processes;   /* that used CUDA, but were not targets */
} run_counters;

typedef struct {
    run_settings settings;
    run_counters counters;
    _Atomic int root_process; /* the first to load the shim */
} run_block;

/* One line of `--list-kernels`. A later one for the same kernel and process replaces it. */
typedef struct {
    const char *kernel; /* mangled */
    uint64_t proved, checked, guarded;
    unsigned sites, unproved_sites;
    const char *const *reasons; /* such as "spmv.cu:14: the address depends on loaded data" */
    size_t reason_count;
    /* Of the original and of its twin; 0 if unknown. */
    unsigned registers, checked_registers, warps_per_sm, checked_warps_per_sm;
    uint64_t partial; /* of the checked launches */
    uint64_t library;
} kernel_report;

/* The side of a checked process. Any thread may call these. */

/* NULL if the process does not run under warpsan. */
run_block *channel_attach(void);

/* The run folder, or NULL likewise. */
const char *channel_folder(void);

/* Counts this process as one that has initialised CUDA, and takes its rank anew. */
void channel_announce(void);

/* Whether this very process did so, and not one that it was forked from. Like the next, it is safe
 * in a signal handler and after vfork. */
bool channel_is_announced(void);

/* Whether the process has told all that it found. If it dies before, the report says so. */
void channel_set_finished(bool is_finished);

/* A finding that repeats an earlier one's site only adds to that one's count. */
void channel_send_finding(const finding *f);

/* For findings that were made but cannot be told, so that the run does not pass. */
void channel_count_lost_findings(void);

/* Sets, for each candidate, a bit for each finding_kind that a rule might suppress in its place.
 * A candidate has only kernel, function and source, and in a joint twin no kernel. Without an
 * answer, no bit is set. */
void channel_ask_suppressed(const finding *candidates, size_t count, uint32_t *kinds);

/* Something that was not checked, and what to do about it. Equal texts are shown once. */
__attribute__((format(printf, 1, 2))) void channel_send_note(const char *format, ...);

/* A setting that we made for a framework. The summary lists each name and value once. */
void channel_send_setting(const char *name, const char *value);

void channel_send_kernel(const kernel_report *report);

typedef struct {
    uint64_t by_thread, by_process;
} error_counts;

/* The findings sent so far that were neither doubts nor failed calls. */
error_counts channel_errors_sent(void);

/* Findings carry the scope that their process has, at first from the variable WARPSAN_SCOPE. */
void channel_set_scope(uint64_t scope);
uint64_t channel_scope(void);

/* Waits for the report on the errors of this process's scope since the last such call, and yields
 * their number; or -1 if no answer comes. `*text` is NULL, or the caller's to free. One thread of
 * a scope may ask. It takes no system call while no process with a scope has sent a finding. */
int channel_ask(char **text);

#endif
