/* From the source of an unwritten value, which a report carries, to its object and its load. */
#include "runtime/tools/initcheck/blanks.h"
#include "runtime/tools/initcheck/initcheck.h"
#include "runtime/tools/report_objects.h"

static void describe_shared(const device_report *r, uint64_t source, finding *f)
{
    uint32_t number = source_field(source, SOURCE_NUMBER_SHIFT, SOURCE_SIZE_SHIFT);
    const named_object *named = twin_named_object(r->place, number);
    f->space = "shared";
    f->address = source_field(source, 0, SOURCE_SHARED_SIZE_SHIFT);
    if (named)
        f->object = (finding_object){
            named->kind, 0, source_field(source, SOURCE_SHARED_SIZE_SHIFT, SOURCE_NUMBER_SHIFT),
            named->name};
}

bool initcheck_explain(const tool_report *report, finding *f)
{
    const device_report *r = report->sent;
    uint64_t source = r->details[DETAIL_SOURCE];
    const place_record *load = twin_place_record(r->details[DETAIL_LOAD_PLACE]);
    f->kind = KIND_UNINITIALISED_READ;
    f->access = load && load->access ? load->access : ACCESS_READ;
    f->size_bytes = 1U << source_field(source, SOURCE_SIZE_SHIFT, SOURCE_HOME_SHIFT);
    f->space = "global";
    if (source >> SOURCE_HOME_SHIFT == HOME_SHARED) {
        describe_shared(r, source, f);
    } else if (source >> SOURCE_HOME_SHIFT == HOME_HEAP) {
        f->address = source_field(source, 0, SOURCE_SIZE_SHIFT);
        f->object = r->object.lo ? report_object(report->mem, r) : (finding_object){0};
    } else {
        f->object = blank_describe(report->mem,
                                   source_field(source, SOURCE_NUMBER_SHIFT, SOURCE_SIZE_SHIFT));
        f->address = f->object.base + source_field(source, 0, SOURCE_NUMBER_SHIFT);
    }
    if (load)
        f->other = (other_place){.is_known = true,
                                 .access = f->access,
                                 .size_bytes = f->size_bytes,
                                 .source = load->source,
                                 .site = (uint32_t)r->details[DETAIL_LOAD_PLACE]};
    return true;
}
