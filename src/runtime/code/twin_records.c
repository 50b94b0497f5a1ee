/* Copies the names and lines of a twin's places out of its IR, which is then freed. */
#include "runtime/code/twin_records.h"

#include "sass/sass.h"

typedef struct {
    VEC(place_record) places;
    VEC(named_object) objects;
    bool is_joint;
} twin_record;

static VEC(twin_record) twins;

static place_record describe_place(const ptx_module *m, const twin_place *place)
{
    place_record record = {.source = lasting_source_frames(m, place->loc), .access = ACCESS_FREE};
    record.function = intern_text(place->function->symbol->name);
    record.tool = place->tool;
    record.is_in_kernel = place->function->is_kernel;
    if (place->site) {
        record.access = access_of_role(place->site->role);
        record.space = place->site->space;
        record.width_bytes = place->site->width_bytes;
        record.site = place->site->id;
        record.is_of_handle = place->site->extent == EXTENT_HANDLE;
    }
    if (place->mark) {
#define X(id, spelling) [MARK_##id] = OBJECT_##id,
        static const object_kind kinds[] = {MARK_OBJECTS(X)};
#undef X
        const char *name = place->mark->name;
        record.access = access_of_role(place->mark->role);
        record.marked = (named_object){kinds[place->mark->object], name ? intern_text(name) : NULL};
    }
    return record;
}

static named_object describe_object(const twin_object *o)
{
    static const object_kind kinds[SPACE_TEX + 1] = {[SPACE_GLOBAL] = OBJECT_GLOBAL,
                                                     [SPACE_CONST] = OBJECT_CONSTANT,
                                                     [SPACE_SHARED] = OBJECT_SHARED,
                                                     [SPACE_LOCAL] = OBJECT_STACK,
                                                     [SPACE_PARAM] = OBJECT_PARAMETER};
    bool is_dynamic = o->space == SPACE_SHARED && o->root && !o->root->size_bytes;
    bool has_name = o->root && o->space != SPACE_LOCAL && o->space != SPACE_PARAM;
    return (named_object){is_dynamic ? OBJECT_DYNAMIC_SHARED : kinds[o->space],
                          has_name ? intern_text(o->root->symbol->name) : NULL};
}

uint32_t twin_records_add(const ptx_module *m, const twin_layout *layout, const kernel *k,
                          const added_plans *added)
{
    twin_record record = {.is_joint = !k};
    VEC_EACH (place, layout->places) {
        VEC_PUSH(NULL, record.places, describe_place(m, place));
        VEC_LAST(record.places).plan = added ? added->of[place->tool] : NULL;
        if (k && k->machine)
            VEC_LAST(record.places).instruction =
                1 + (place->site->instr->origin - 1) * SASS_INSTR_BYTES;
    }
    VEC_EACH (o, layout->objects)
        VEC_PUSH(NULL, record.objects, describe_object(o));
    VEC_PUSH(NULL, twins, record);
    return twins.count;
}

static const twin_record *twin_of(code_place place)
{
    uint64_t index = (place >> 32) - 1;
    return index < twins.count ? &twins.at[index] : NULL;
}

const place_record *twin_place_record(code_place place)
{
    const twin_record *t = twin_of(place);
    uint32_t index = (uint32_t)place - 1;
    return t && index < t->places.count ? &t->places.at[index] : NULL;
}

const named_object *twin_named_object(code_place place, uint32_t number)
{
    const twin_record *t = twin_of(place);
    return t && number - 1 < t->objects.count ? &t->objects.at[number - 1] : NULL;
}

frames frames_of_place(code_place place)
{
    const place_record *record = twin_place_record(place);
    return record ? record->source : (frames){0};
}

bool twin_is_joint(code_place place)
{
    return twin_of(place) && twin_of(place)->is_joint;
}
