/* The schemes' names, their published settings, and the options that vary them. */
#include "scheme/options.h"

#include "base/memory.h"
#include "base/str.h"
#include "scheme/gasan.h"
#include "scheme/gpuarmor.h"
#include "scheme/lmi.h"

enum { MAX_RED_ZONE_PERCENT = 1000, MAX_LEAST_RED_ZONE_BYTES = 1 << 30 };

static const scheme_config published[] = {
    {"cusafe", PAPER_CUSAFE, .thinning = THIN_ALL},
    {"lmi", PAPER_LMI},
    {"gpuarmor", PAPER_GPUARMOR, GPUARMOR_TREE},
    {"gpuarmor-hwonly", PAPER_GPUARMOR, GPUARMOR_TREE, .is_hardware_only = true},
    {"gasan-128", PAPER_GASAN, GASAN_128, .red_zone_percent = 50, .least_red_zone_bytes = 256},
    {"gasan-256", PAPER_GASAN, GASAN_256, .red_zone_percent = 50, .least_red_zone_bytes = 256},
};

/* An option is its whole spelling, which sets and clears bits; or ends in N, and takes a number. */
typedef struct {
    scheme_paper paper;
    const char *spelling;
    size_t field;
    unsigned cleared, set, most;
} scheme_option;

#define FIELD(name) offsetof(scheme_config, name)
static const scheme_option known[] = {
    {PAPER_CUSAFE, "no-recurring", FIELD(thinning), THIN_RECURRING},
    {PAPER_CUSAFE, "no-neighbouring", FIELD(thinning), THIN_NEIGHBOURING},
    {PAPER_CUSAFE, "no-loop", FIELD(thinning), THIN_LOOPS},
    {PAPER_LMI, "liveness", FIELD(variant), 0, LMI_LIVENESS},
    {PAPER_LMI, "page-invalidation", FIELD(variant), 0, LMI_LIVENESS | LMI_PAGE_INVALIDATION},
    {PAPER_GPUARMOR, "structure=list", FIELD(variant), ~0U, GPUARMOR_LIST},
    {PAPER_GPUARMOR, "structure=tree", FIELD(variant), ~0U, GPUARMOR_TREE},
    {PAPER_GPUARMOR, "structure=table", FIELD(variant), ~0U, GPUARMOR_TABLE},
    {PAPER_GASAN, "shadow=8", FIELD(variant), ~0U, GASAN_8},
    {PAPER_GASAN, "red-zone-percent=N", FIELD(red_zone_percent), .most = MAX_RED_ZONE_PERCENT},
    {PAPER_GASAN, "red-zone-bytes=N", FIELD(least_red_zone_bytes),
     .most = MAX_LEAST_RED_ZONE_BYTES},
};

static bool read_number(str digits, unsigned most, unsigned *out)
{
    uint64_t number = 0;
    for (size_t i = 0; i < digits.length; i++) {
        number = 10 * number + (digits.at[i] - '0');
        if (digits.at[i] < '0' || digits.at[i] > '9' || number > most)
            return false;
    }
    *out = (unsigned)number;
    return digits.length;
}

static status refuse(const scheme_config *config, str word, diag *d)
{
    strbuf choices = {0};
    for (const scheme_option *o = known; o < known + COUNT_OF(known); o++)
        if (o->paper == config->paper)
            strbuf_printf(&choices, "%s%s", choices.length ? ", " : "", o->spelling);
    diag_set(d, "the scheme %s has no option '%.*s'; it has %s", config->name, STR_ARG(word),
             choices.at);
    strbuf_free(&choices);
    return ST_BAD_INPUT;
}

static status apply(scheme_config *config, str word, diag *d)
{
    for (const scheme_option *o = known; o < known + COUNT_OF(known); o++) {
        unsigned *field = (unsigned *)((char *)config + o->field);
        size_t key_length = strlen(o->spelling) - 1;
        if (o->paper != config->paper)
            continue;
        if (!o->most && str_is(word, o->spelling)) {
            *field = (*field & ~o->cleared) | o->set;
            return ST_OK;
        }
        if (!o->most || word.length < key_length || memcmp(word.at, o->spelling, key_length) != 0)
            continue;
        if (!read_number((str){word.at + key_length, word.length - key_length}, o->most, field))
            return DIAG(d, ST_BAD_INPUT, "in %s, N is a number from 0 to %u", o->spelling, o->most);
        return ST_OK;
    }
    return refuse(config, word, d);
}

status scheme_configure(const char *name, const char *options, scheme_config *out, diag *d)
{
    size_t index = 0;
    while (index < COUNT_OF(published) && !text_is(published[index].name, name))
        index++;
    if (index == COUNT_OF(published))
        return DIAG(d, ST_NOT_FOUND, "'%s' is none of the papers' schemes", name);
    scheme_config config = published[index];
    while (*options) {
        str word = {options, strcspn(options, ",")};
        status st = apply(&config, word, d);
        if (st != ST_OK)
            return st;
        options += word.length + (options[word.length] == ',');
    }
    *out = config;
    return ST_OK;
}
