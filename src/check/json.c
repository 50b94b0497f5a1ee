/* The report as JSON Lines. */
#include "check/verdict/explanation.h"

#include <jansson.h>

json_t *json_text(const char *text)
{
    json_t *value = text ? json_string(text) : NULL;
    if (value || !text)
        return value;
    char *plain = heap_strdup(text);
    for (char *at = plain; *at; at++)
        *at = (char)(*at & 0x80 ? '?' : *at);
    value = json_string(plain);
    free(plain);
    return value;
}

/* A NULL value leaves the field out. */
static void put(json_t *record, const char *key, json_t *value)
{
    if (value)
        json_object_set_new(record, key, value);
}

static json_t *number(wide n)
{
    return n == (json_int_t)n ? json_integer((json_int_t)n) : json_real((double)n);
}

static json_t *triple(const wide xyz[3])
{
    return json_pack("[ooo]", number(xyz[0]), number(xyz[1]), number(xyz[2]));
}

static json_t *stack_json(frames stack)
{
    json_t *list = stack.count ? json_array() : NULL;
    for (size_t i = 0; i < stack.count; i++)
        json_array_append_new(
            list, json_pack("{so*so*si}", "function", json_text(stack.at[i].function), "file",
                            json_text(stack.at[i].file), "line", (int)stack.at[i].line));
    return list;
}

static json_t *witness_json(const fault *f)
{
    json_t *inputs = json_array(), *arguments = f->is_command_line ? json_array() : NULL;
    VEC_EACH (input, f->inputs)
        json_array_append_new(inputs,
                              json_pack("{so*so*so}", "name", json_text(input->name), "source",
                                        json_text(input->source), "value", number(input->value)));
    for (size_t i = 0; arguments && i < f->arguments.count; i++)
        json_array_append_new(arguments, json_text(f->arguments.at[i]));
    return json_pack("{soso*}", "inputs", inputs, "arguments", arguments);
}

static json_t *entry_json(const entry *e)
{
    const fault *f = e->fault;
    json_t *record =
        json_pack("{ssssso*siso*ss}", "type", f->is_note ? "note" : "finding", "kind", e->kind,
                  "file", json_text(e->stack.at->file), "line", (int)e->stack.at->line, "message",
                  json_text(e->witness), "access", e->access);
    put(record, "kernel", json_text(e->kernel));
    put(record, "symbol", json_text(e->symbol));
    put(record, "call", json_text(f->access->call));
    put(record, "space", json_text(e->space));
    put(record, "size", f->access->access == ACCESS_FREE ? NULL : number(f->size));
    put(record, "offset", number(f->offset));
    if (e->kernel) {
        put(record, "thread", triple(f->thread));
        put(record, "block", triple(f->block));
        put(record, "block_size", triple(f->block_size));
        put(record, "grid_size", triple(f->grid_size));
    }
    if (e->object)
        put(record, "object",
            json_pack("{sssoso*so*}", "kind", e->object_kind, "size", number(f->limit), "name",
                      json_text(e->object_name), "argument",
                      e->argument ? number(e->argument) : NULL));
    put(record, "stack", stack_json(e->stack));
    put(record, "allocated", stack_json(e->allocated));
    put(record, "freed", stack_json(e->freed));
    put(record, "launched", stack_json(e->launched));
    put(record, "witness", witness_json(f));
    put(record, "overflow", json_boolean(f->overflows));
    put(record, "confirmed", f->confirmed ? json_boolean(f->confirmed == CONFIRM_YES) : NULL);
    return record;
}

static void write_line(FILE *out, json_t *record)
{
    json_dumpf(record, out, JSON_COMPACT);
    fputc('\n', out);
    json_decref(record);
}

void account_write_json(FILE *out, const account *a)
{
    VEC_EACH (e, a->entries)
        if (!e->is_silenced)
            write_line(out, entry_json(e));
    VEC_EACH (u, a->unknowns)
        write_line(out, json_pack("{sssosisoso}", "type", "note", "file", json_text(u->place.file),
                                  "line", (int)u->place.line, "unknown", number(u->count),
                                  "message", json_text(u->reason)));
    json_t *accesses =
        json_pack("{sosososo}", "safe", number(a->safe), "faulty", number(a->faulty), "unknown",
                  number(a->unknown), "safe_unless_overflow", number(a->safe_unless_overflow));
    write_line(out, json_pack("{sssisososososs}", "type", "summary", "format", 1, "findings",
                              number(a->errors), "notes", number(a->notes + a->unknowns.count),
                              "silenced", number(a->silenced), "accesses", accesses, "version",
                              WARPSAN_VERSION));
}
