/* Reads and matches compute-sanitizer's suppression files: the records that its --xml writes, cut
 * down to what must match, with regular expressions for names. */
#include "base/file.h"
#include "base/pattern.h"
#include "report/diagnose/demangle.h"
#include "report/suppress/xml_rule.h"

#include <expat.h>

enum { DEPTH_LIMIT = 32 };
/* A checked process keeps only the innermost frames of a stack. */
enum { COMPARED_FRAME_LIMIT = 16 };

/* Reading. */

typedef struct {
    arena *mem;
    XML_Parser parser;
    xml_element *open;
    unsigned long lines_before; /* the text that the parser sees */
    unsigned depth;
    strbuf text;
    const char *problem;
} reader;

static void refuse(reader *r, const char *problem)
{
    r->problem = problem;
    XML_StopParser(r->parser, XML_FALSE);
}

static unsigned long current_line(const reader *r)
{
    return r->lines_before + XML_GetCurrentLineNumber(r->parser);
}

static void on_start(void *context, const char *name, const char **attributes)
{
    (void)attributes;
    reader *r = context;
    xml_element *e = ARENA_NEW(r->mem, xml_element);
    *e = (xml_element){.name = arena_printf(r->mem, "%s", name),
                       .text = "",
                       .line = current_line(r),
                       .parent = r->open};
    VEC_PUSH(r->mem, r->open->children, e);
    r->open = e;
    r->text.length = 0;
    if (++r->depth > DEPTH_LIMIT)
        refuse(r, "elements are nested too deeply");
    else if (r->depth == 1 && !text_is(name, "ComputeSanitizerOutput"))
        refuse(r, "the outermost element must be <ComputeSanitizerOutput>");
}

static void on_text(void *context, const char *text, int length)
{
    strbuf_add(&((reader *)context)->text, (str){text, length});
}

static str trimmed(str text)
{
    while (text.length && strchr(" \t\r\n", text.at[text.length - 1]))
        text.length--;
    while (text.length && strchr(" \t\r\n", *text.at))
        text = (str){text.at + 1, text.length - 1};
    return text;
}

const xml_element *xml_child(const xml_element *e, const char *name)
{
    for (size_t i = 0; e && i < e->children.count; i++)
        if (text_is(e->children.at[i]->name, name))
            return e->children.at[i];
    return NULL;
}

static void on_end(void *context, const char *name)
{
    (void)name;
    reader *r = context;
    str text = trimmed((str){r->text.at, r->text.length});
    if (text.length)
        r->open->text = arena_strndup(r->mem, text.at, text.length);
    r->text.length = 0;
    r->open = r->open->parent;
    r->depth--;
}

static status add_records(arena *mem, const char *file, const xml_element *root, suppressions *set,
                          diag *d)
{
    VEC_EACH (child, root->children) {
        if (!text_is((*child)->name, "record"))
            continue;
        status st = xml_rule_check(mem, file, *child, set, d);
        if (st != ST_OK)
            return st;
        VEC_PUSH(mem, set->xml_rules, *child);
    }
    return ST_OK;
}

status xml_rules_parse(arena *mem, const char *name, str text, suppressions *set, diag *d)
{
    xml_element *document = ARENA_NEW(mem, xml_element);
    reader r = {mem, XML_ParserCreate("UTF-8"), document};
    if (!r.parser)
        return DIAG(d, ST_SYSTEM, "%s: out of memory", name);
    XML_SetUserData(r.parser, &r);
    XML_SetElementHandler(r.parser, on_start, on_end);
    XML_SetCharacterDataHandler(r.parser, on_text);
    str body = trimmed(text); /* XML allows nothing before its declaration, but editors do */
    for (const char *c = text.at; c < body.at; c++)
        r.lines_before += *c == '\n';
    status st = ST_OK;
    if (XML_Parse(r.parser, body.at, (int)body.length, XML_TRUE) != XML_STATUS_OK)
        st = DIAG(d, ST_BAD_INPUT, "%s:%lu: %s", name, current_line(&r),
                  r.problem ? r.problem : XML_ErrorString(XML_GetErrorCode(r.parser)));
    XML_ParserFree(r.parser);
    strbuf_free(&r.text);
    set->has_xml = true;
    return st == ST_OK ? add_records(mem, name, document->children.at[0], set, d) : st;
}

const char *xml_record_kind(const finding *f)
{
    static const char *const kinds[FINDING_KIND_COUNT] = {
        [KIND_API_ERROR] = "Api",          [KIND_LEAK] = "Leak",
        [KIND_DEVICE_FAULT] = "Imprecise", [KIND_UNINITIALISED_READ] = "Initcheck",
        [KIND_DATA_RACE] = "Analysis",     [KIND_BARRIER_MISUSE] = "Barrier"};
    return kinds[f->kind] ? kinds[f->kind] : "Precise";
}

const char *xml_race_direction(access_kind access)
{
    return access == ACCESS_READ ? "Read" : "Write";
}

/* Matching. An element that is missing asks nothing. */

/* A saved record has plain names such as "f(int*)", so equal text matches too. */
static bool text_matches(arena *mem, const xml_element *wanted, const char *text)
{
    if (!wanted || (text && text_is(wanted->text, text)))
        return true;
    bool matches = false;
    diag ignored;
    if (text)
        pattern_match(arena_printf(mem, "^(?:%s)$", wanted->text), text, &matches, &ignored);
    return matches;
}

static bool number_matches(const xml_element *wanted, uint64_t n)
{
    return !wanted || strtoull(wanted->text, NULL, 10) == n;
}

/* A saved record leaves out the parameters: "void fill<int>". */
static bool is_head_of(const char *head, const char *name)
{
    return text_starts_with(name, head) && name[strlen(head)] == '(';
}

static bool name_matches(arena *mem, const xml_element *wanted, const char *symbol)
{
    if (!wanted || !symbol)
        return !wanted;
    if (text_starts_with(symbol, "__cudaLaunch") &&
        text_matches(mem, wanted, symbol + strlen("__")))
        return true;
    const char *full = demangle(mem, symbol);
    return is_head_of(wanted->text, full) || text_matches(mem, wanted, symbol) ||
           text_matches(mem, wanted, full) ||
           text_matches(mem, wanted, demangle_qualified(mem, symbol)) ||
           text_matches(mem, wanted, demangle_with_gaps(mem, symbol));
}

/* A saved record has the folders of the machine that it was saved on. */
static bool path_matches(arena *mem, const xml_element *wanted, const char *path)
{
    if (!wanted || !path)
        return !wanted;
    return text_is(basename(wanted->text), basename(path)) || text_matches(mem, wanted, path) ||
           text_matches(mem, wanted, basename(path));
}

static bool place_matches(arena *mem, const xml_element *wanted, const frame *f)
{
    return number_matches(xml_child(wanted, "line"), f->line) &&
           path_matches(mem, xml_child(wanted, "path"), f->file);
}

static bool mentions(const xml_element *wanted, const char *child, const char *part)
{
    return xml_child(wanted, child) && strstr(xml_child(wanted, child)->text, part);
}

/* Frames of the driver, the runtime and the toolchain differ under warpsan, and between machines.
 */
bool xml_frame_is_compared(const xml_element *wanted)
{
    const xml_element *path = xml_child(wanted, "path"), *function = xml_child(wanted, "func");
    if (!text_is(wanted->name, "frame") || (path && path_is_toolchain(path->text)) ||
        (function && text_is(function->text, "_start")))
        return false;
    return !mentions(wanted, "module", "libcuda") && !mentions(wanted, "module", "/libc.so") &&
           !mentions(wanted, "func", "libcudart_static") && !mentions(wanted, "func", "__cudart");
}

static bool frame_matches(arena *mem, const xml_element *wanted, const frame *f)
{
    return name_matches(mem, xml_child(wanted, "func"), f->function) &&
           path_matches(mem, xml_child(wanted, "module"), f->module) &&
           place_matches(mem, wanted, f);
}

/* The frames must come in this order, but others may lie between. */
static bool stack_matches(arena *mem, const xml_element *wanted, frames stack)
{
    size_t next = 0, compared = 0;
    for (size_t i = 0; wanted && i < wanted->children.count; i++) {
        if (!xml_frame_is_compared(wanted->children.at[i]) || ++compared > COMPARED_FRAME_LIMIT)
            continue;
        while (next < stack.count && !frame_matches(mem, wanted->children.at[i], &stack.at[next]))
            next++;
        if (next++ == stack.count)
            return false;
    }
    return true;
}

static bool where_matches(arena *mem, const xml_element *where, const diagnosis *d)
{
    const xml_element *function = xml_child(where, "func");
    frames source = d->finding.source;
    return place_matches(mem, where, source.count ? source.at : &(frame){0}) &&
           (name_matches(mem, function, d->symbol) ||
            name_matches(mem, function, d->function_symbol));
}

/* compute-sanitizer has other words here, which ask nothing. */
static bool kind_matches(const xml_element *error, finding_kind kind)
{
    finding_kind named;
    return !error || !finding_kind_named(error->text, &named) || named == kind;
}

static bool what_matches(arena *mem, const xml_element *what, const diagnosis *d)
{
    const finding *f = &d->finding;
    const xml_element *api = xml_child(what, "api"), *error = xml_child(what, "error");
    if (!text_matches(mem, api, d->call) && !text_matches(mem, api, f->api))
        return false;
    if (f->kind == KIND_API_ERROR)
        return text_matches(mem, error, f->error.name) &&
               number_matches(xml_child(what, "result"), f->error.code);
    uint64_t size_bytes = f->kind == KIND_LEAK ? f->object.size_bytes : f->size_bytes;
    return kind_matches(error, f->kind) && number_matches(xml_child(what, "size"), size_bytes) &&
           text_matches(mem, xml_child(what, "direction"), access_kind_name(f->access));
}

static bool side_matches(arena *mem, const xml_element *side, const diagnosis *d)
{
    const xml_element *direction = xml_child(side, "direction");
    return (!direction || !strcasecmp(direction->text, xml_race_direction(d->finding.access))) &&
           where_matches(mem, xml_child(side, "where"), d);
}

/* A race's record may name its two accesses, in either order. */
static bool sides_match(arena *mem, const xml_element *what, const diagnosis *d)
{
    const xml_element *one = xml_child(what, "source"), *other = xml_child(what, "destination");
    diagnosis mirrored = d->finding.other.is_known ? diagnosis_mirrored(d) : *d;
    return (side_matches(mem, one, d) && side_matches(mem, other, &mirrored)) ||
           (side_matches(mem, other, d) && side_matches(mem, one, &mirrored));
}

bool xml_rule_matches(arena *scratch, const xml_element *record, const diagnosis *d)
{
    return text_is(xml_child(record, "kind")->text, xml_record_kind(&d->finding)) &&
           what_matches(scratch, xml_child(record, "what"), d) &&
           sides_match(scratch, xml_child(record, "what"), d) &&
           where_matches(scratch, xml_child(record, "where"), d) &&
           stack_matches(scratch, xml_child(record, "hostStack"), d->whole_host);
}

bool xml_rule_may_match(arena *scratch, const xml_element *record, const diagnosis *d,
                        known_parts known)
{
    const xml_element *what = xml_child(record, "what");
    return text_is(xml_child(record, "kind")->text, xml_record_kind(&d->finding)) &&
           !xml_child(what, "api") && kind_matches(xml_child(what, "error"), d->finding.kind) &&
           (!known.kernel || !known.line || where_matches(scratch, xml_child(record, "where"), d));
}
