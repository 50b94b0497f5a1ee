/* Encodes and decodes events. One walk over the fields serves both directions. */
#include "channel/event.h"

#include "base/map.h"

enum { RECORD_MAGIC = 0x31767377, RECORD_LIMIT_BYTES = 1 << 24 };

typedef struct {
    uint32_t magic, body_bytes;
    uint64_t checksum;
} record_header;

typedef struct {
    strbuf *out; /* NULL when decoding */
    str rest;
    arena *mem;
    bool damaged;
} codec;

static void code_bytes(codec *c, void *bytes, size_t size_bytes)
{
    if (c->out) {
        strbuf_add(c->out, (str){bytes, size_bytes});
    } else if (size_bytes <= c->rest.length) {
        memcpy(bytes, c->rest.at, size_bytes);
        c->rest = (str){c->rest.at + size_bytes, c->rest.length - size_bytes};
    } else {
        c->damaged = true;
    }
}

#define CODE(c, field) code_bytes(c, &(field), sizeof(field))

/* Every item takes at least a byte, which bounds what a decoder may allocate. */
static void code_count(codec *c, size_t *count)
{
    CODE(c, *count);
    if (!c->out && *count > c->rest.length) {
        c->damaged = true;
        *count = 0;
    }
}

static const char *code_text(codec *c, const char *text)
{
    size_t size_bytes = text ? strlen(text) + 1 : 0;
    code_count(c, &size_bytes);
    if (!size_bytes)
        return NULL;
    char *bytes = c->out ? (char *)text : arena_alloc(c->mem, size_bytes + 1);
    code_bytes(c, bytes, size_bytes);
    return bytes;
}

#define CODE_TEXT(c, field) ((field) = code_text(c, field))

static const char *const *code_texts(codec *c, const char *const *texts, size_t *count)
{
    code_count(c, count);
    const char **decoded = c->out ? NULL : ARENA_ARRAY(c->mem, const char *, *count + 1);
    for (size_t i = 0; i < *count; i++) {
        const char *text = code_text(c, decoded ? NULL : texts[i]);
        if (decoded)
            decoded[i] = text ? text : "";
    }
    return decoded ? decoded : texts;
}

static void code_frames(codec *c, frames *stack)
{
    code_count(c, &stack->count);
    if (!c->out)
        stack->at = ARENA_ARRAY(c->mem, frame, stack->count + 1);
    for (size_t i = 0; i < stack->count; i++) {
        frame f = stack->at[i]; /* a copy: the sender's frames may be shared between threads */
        CODE_TEXT(c, f.module);
        CODE(c, f.offset);
        CODE_TEXT(c, f.function);
        CODE_TEXT(c, f.file);
        CODE(c, f.line);
        if (!c->out)
            stack->at[i] = f;
    }
}

static void code_object(codec *c, finding_object *object)
{
    CODE(c, object->kind);
    CODE(c, object->base);
    CODE(c, object->size_bytes);
    CODE_TEXT(c, object->name);
    CODE(c, object->argument);
    code_frames(c, &object->allocated);
    code_frames(c, &object->freed);
}

static void code_buffers(codec *c, finding *f)
{
    code_count(c, &f->buffer_count);
    if (!c->out)
        f->buffers = ARENA_ARRAY(c->mem, finding_object, f->buffer_count + 1);
    for (size_t i = 0; i < f->buffer_count; i++) {
        finding_object buffer = f->buffers[i];
        code_object(c, &buffer);
        if (!c->out)
            f->buffers[i] = buffer;
    }
}

static void code_other_place(codec *c, other_place *other)
{
    CODE(c, other->is_known);
    CODE(c, other->has_thread);
    CODE(c, other->access);
    CODE(c, other->size_bytes);
    code_frames(c, &other->source);
    CODE(c, other->site);
    CODE(c, other->thread);
    CODE(c, other->block);
    CODE_TEXT(c, other->kernel);
    code_frames(c, &other->host);
}

static void code_finding(codec *c, finding *f)
{
    CODE(c, f->kind);
    CODE(c, f->doubtful);
    CODE_TEXT(c, f->detail);
    CODE_TEXT(c, f->remedy);
    CODE(c, f->access);
    CODE_TEXT(c, f->space);
    CODE(c, f->address);
    CODE(c, f->size_bytes);
    CODE(c, f->count);
    code_object(c, &f->object);
    CODE_TEXT(c, f->kernel);
    CODE_TEXT(c, f->function);
    code_frames(c, &f->source);
    CODE(c, f->site);
    CODE(c, f->instruction);
    CODE(c, f->thread);
    CODE(c, f->block);
    code_other_place(c, &f->other);
    CODE_TEXT(c, f->api);
    code_frames(c, &f->host);
    CODE(c, f->error.code);
    CODE_TEXT(c, f->error.name);
    CODE_TEXT(c, f->error.meaning);
    CODE_TEXT(c, f->error.runtime_name);
    CODE(c, f->is_inferred);
    f->suspects = code_texts(c, f->suspects, &f->suspect_count);
    code_buffers(c, f);
}

static void code_candidates(codec *c, candidate_list *list)
{
    CODE(c, list->query);
    code_count(c, &list->count);
    if (!c->out)
        list->at = ARENA_ARRAY(c->mem, finding, list->count + 1);
    for (size_t i = 0; i < list->count; i++) {
        finding candidate = list->at[i];
        code_finding(c, &candidate);
        if (!c->out)
            list->at[i] = candidate;
    }
}

static void code_kernel(codec *c, kernel_report *k)
{
    CODE_TEXT(c, k->kernel);
    CODE(c, k->proved);
    CODE(c, k->checked);
    CODE(c, k->guarded);
    CODE(c, k->library);
    CODE(c, k->partial);
    CODE(c, k->sites);
    CODE(c, k->unproved_sites);
    CODE(c, k->registers);
    CODE(c, k->checked_registers);
    CODE(c, k->warps_per_sm);
    CODE(c, k->checked_warps_per_sm);
    k->reasons = code_texts(c, k->reasons, &k->reason_count);
}

static void code_setting(codec *c, framework_setting *setting)
{
    CODE_TEXT(c, setting->name);
    CODE_TEXT(c, setting->value);
}

static void code_event(codec *c, event *e)
{
    CODE(c, e->type);
    CODE(c, e->origin.process);
    CODE(c, e->origin.rank);
    CODE(c, e->origin.has_rank);
    CODE(c, e->origin.scope);
    if (e->type == EVENT_FINDING)
        code_finding(c, &e->finding);
    else if (e->type == EVENT_NOTE)
        CODE_TEXT(c, e->note);
    else if (e->type == EVENT_SETTING)
        code_setting(c, &e->setting);
    else if (e->type == EVENT_RANK)
        CODE(c, e->rank_count);
    else if (e->type == EVENT_QUERY)
        CODE(c, e->query);
    else if (e->type == EVENT_CANDIDATES)
        code_candidates(c, &e->candidates);
    else
        code_kernel(c, &e->kernel);
}

void event_encode(const event *e, strbuf *record)
{
    strbuf body = {0};
    event copy = *e;
    code_event(&(codec){.out = &body}, &copy);
    record_header header = {RECORD_MAGIC, body.length, hash_bytes(body.at, body.length)};
    strbuf_add(record, (str){(const char *)&header, sizeof header});
    strbuf_add(record, (str){body.at, body.length});
    strbuf_free(&body);
}

record_state event_decode(arena *mem, str *log, event *out)
{
    record_header header;
    if (log->length < sizeof header)
        return RECORD_UNFINISHED;
    memcpy(&header, log->at, sizeof header);
    if (header.magic != RECORD_MAGIC || header.body_bytes > RECORD_LIMIT_BYTES)
        return RECORD_DAMAGED;
    size_t size_bytes = sizeof header + header.body_bytes;
    if (log->length < size_bytes)
        return RECORD_UNFINISHED;
    codec c = {.rest = {log->at + sizeof header, header.body_bytes}, .mem = mem};
    if (hash_bytes(c.rest.at, c.rest.length) != header.checksum)
        return RECORD_DAMAGED;
    memset(out, 0, sizeof *out);
    code_event(&c, out);
    if (c.damaged)
        return RECORD_DAMAGED;
    *log = (str){log->at + size_bytes, log->length - size_bytes};
    return RECORD_WHOLE;
}

event event_copy(arena *mem, const event *e)
{
    strbuf body = {0};
    event original = *e, copy;
    memset(&copy, 0, sizeof copy);
    code_event(&(codec){.out = &body}, &original);
    code_event(&(codec){.rest = {body.at, body.length}, .mem = mem}, &copy);
    strbuf_free(&body);
    return copy;
}
