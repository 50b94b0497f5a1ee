/* A place in device code does not tell all that a rule may ask: not its caller, its launch or the
 * access's size. Such conditions are taken to hold, so at worst an access goes ahead that is
 * reported after all. */
#include "report/suppress/foresight.h"

#include "base/file.h"
#include "report/diagnose/user_code.h"
#include "report/suppress/suppression_rule.h"

static const finding_kind kinds[] = {
#define X(id, name) KIND_##id,
    FINDING_KINDS(X)
#undef X
};

static rule relax(rule r, const diagnosis *d, known_parts known)
{
    if (!known.kernel)
        r.patterns[KEY_KERNEL] = NULL;
    if (!known.line)
        r.patterns[KEY_FILE] = r.patterns[KEY_LINE] = NULL;
    if (d->function_symbol)
        r.patterns[KEY_FROM] = NULL;
    return r;
}

static uint32_t kinds_at(arena *mem, const suppressions *rules, const finding *candidate)
{
    diagnosis d = diagnose_named(mem, candidate);
    known_parts known = {.kernel = candidate->kernel,
                         .line = user_device_frames(mem, candidate->source).count};
    d.whole_site = candidate->source;
    uint32_t found = 0;
    rule_list near = known.kernel && known.line ? rules_near(mem, rules, &d) : rules->rules;
    VEC_EACH (r, near) {
        rule relaxed = relax(**r, &d, known);
        d.finding.kind = relaxed.kind;
        if (rule_matches(mem, &relaxed, &d))
            found |= relaxed.has_kind ? 1U << relaxed.kind : UINT32_MAX;
    }
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        d.finding.kind = kinds[i];
        VEC_EACH (r, rules->xml_rules)
            if (xml_rule_may_match(mem, *r, &d, known))
                found |= 1U << kinds[i];
    }
    return found;
}

void foresight_answer(const suppressions *rules, const char *folder, const candidate_list *asked)
{
    strbuf answer = {0}, path = {0};
    for (size_t i = 0; i < asked->count; i++) {
        arena *mem = arena_create();
        strbuf_printf(&answer, "%" PRIu32 "\n", kinds_at(mem, rules, &asked->at[i]));
        arena_destroy(mem);
    }
    strbuf_printf(&path, "%s/" RUN_ANSWER_FILE, folder, asked->query);
    diag unused; /* whoever asked gives up in time */
    file_replace(path.at, (str){answer.at, answer.length}, &unused);
    strbuf_free(&answer);
    strbuf_free(&path);
}
