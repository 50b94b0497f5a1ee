/* Fatbins: containers of cubins and PTX for several architectures, each possibly compressed. */
#ifndef WARPSAN_IMAGE_FATBIN_H
#define WARPSAN_IMAGE_FATBIN_H

#include "base/diag.h"
#include "base/vec.h"
#include "image/reader.h"

/* How the CUDA runtime hands a fatbin to the driver (fatbinary_section.h). */
typedef struct {
    uint32_t magic, version;
    const void *fatbin;
    const void *const *units; /* in a linked wrapper: fatbins, then NULL */
} fatbin_wrapper;

#define FATBIN_WRAPPER_MAGIC "\xb1\x43\x62\x46"
enum { FATBIN_WRAPPER_PLAIN = 1, FATBIN_WRAPPER_LINKED = 2 };

/* In the driver's order of preference. */
typedef enum {
    VARIANT_PORTABLE, /* sm_90 */
    VARIANT_FAMILY,   /* sm_100f */
    VARIANT_SPECIFIC, /* sm_90a */
} arch_variant;

typedef enum { ENTRY_PTX = 1, ENTRY_CUBIN = 2 } entry_kind;
typedef enum { PACKED_NOT, PACKED_LZ4, PACKED_ZSTD, PACKED_UNKNOWN } entry_packing;

typedef struct {
    entry_kind kind;
    unsigned sm;
    arch_variant variant;
    entry_packing packing;
    str stored;
    uint64_t plain_bytes;
    uint64_t member_offset, member_bytes; /* its part of those, if entries share them; or zeros */
} fatbin_entry;

typedef VEC(fatbin_entry) fatbin_entries;

bool fatbin_has_magic(str bytes);

/* The fatbin at the start of `bytes`, by its header alone. */
status fatbin_measure(str bytes, str *fatbin, diag *d);

/* Lists the members of a group as entries. Leaves out entries that are neither PTX nor a cubin. */
status fatbin_list(arena *mem, str fatbin, fatbin_entries *out, diag *d);

/* PTX is always copied into `mem`, and terminated. A cubin may be borrowed from the fatbin. */
status fatbin_unpack(arena *mem, const fatbin_entry *entry, str *out, diag *d);

#endif
