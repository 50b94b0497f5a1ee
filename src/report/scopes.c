/* Tells a test runner which errors its processes have caused since it last asked. */
#include "report/scopes.h"

#include "base/file.h"

static ledger_entry *own_entry(scoped_errors *all, ledger *l, const event *e,
                               const ledger_entry *site)
{
    VEC_EACH (error, *all)
        if (error->scope == e->origin.scope && error->site == site)
            return &error->own;
    event kept = event_copy(l->names.mem, e);
    ledger_entry own = {
        .diagnosis = diagnose(&l->names, &kept.finding), .origin = e->origin, .error_number = 1};
    own.diagnosis.finding.count = 0;
    VEC_PUSH(l->names.mem, *all, (scoped_error){e->origin.scope, site, own});
    return &VEC_LAST(*all).own;
}

void scopes_add(scoped_errors *all, ledger *l, const event *e, const ledger_entry *site)
{
    if (!e->origin.scope || !site->error_number)
        return;
    diagnosis *own = &own_entry(all, l, e, site)->diagnosis;
    uint64_t count = MAX(e->finding.count, 1);
    own->finding.count += count;
    own->leaked_bytes += count * e->finding.object.size_bytes;
}

void scopes_answer(scoped_errors *all, const char *folder, const event *query)
{
    strbuf text = {0}, answer = {0}, path = {0};
    size_t kept = 0;
    VEC_EACH (error, *all) {
        if (error->scope == query->origin.scope)
            text_entry(&text, &(text_style){0}, &error->own);
        else
            all->at[kept++] = *error;
    }
    strbuf_printf(&answer, "%zu\n%s", all->count - kept, text.length ? text.at : "");
    strbuf_printf(&path, "%s/" RUN_ANSWER_FILE, folder, query->query);
    all->count = kept;
    diag unused; /* whoever asked gives up in time */
    file_replace(path.at, (str){answer.at, answer.length}, &unused);
    strbuf_free(&text);
    strbuf_free(&answer);
    strbuf_free(&path);
}
