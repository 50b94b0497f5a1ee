/* Looks for mistakes in an XML rule. A condition that is missing asks nothing, so one that is
 * misspelt or empty would hide every finding of the record's kind. */
#include "report/suppress/xml_rule.h"

#include <ctype.h>

/* Each list is the elements that may stand in another, with a space after each. */
#define IN_RECORD "kind level who what where hostStack deviceStack "
#define IN_WHAT                                                                             \
    "text api error message result size direction space address accessAddress type source " \
    "destination "
#define IN_SIDE "direction where hazards "
#define IN_STACK "saveLocation frame "
#define IN_PLACE "func path line module pc "

typedef struct {
    arena *mem;
    const char *file;
    suppressions *set;
    diag *d;
} checker;

static bool is_listed(const char *list, const char *name)
{
    for (size_t length; *list; list += length + 1)
        if (str_is((str){list, length = strcspn(list, " ")}, name))
            return true;
    return false;
}

static const char *at(const checker *c, const xml_element *e, const char *message)
{
    return arena_printf(c->mem, "%s:%lu: %s", c->file, e->line, message);
}

static status refuse(const checker *c, const xml_element *e, const char *message)
{
    return DIAG(c->d, ST_BAD_INPUT, "%s", at(c, e, message));
}

static void note(const checker *c, const xml_element *e, const char *message)
{
    VEC_PUSH(c->mem, c->set->notes, at(c, e, message));
}

static const xml_element *first_stranger(const xml_element *e, const char *known)
{
    for (size_t i = 0; e && i < e->children.count; i++)
        if (!is_listed(known, e->children.at[i]->name))
            return e->children.at[i];
    return NULL;
}

static status refuse_strangers(const checker *c, const xml_element *e, const char *known)
{
    const xml_element *stranger = first_stranger(e, known);
    if (!stranger)
        return ST_OK;
    return refuse(c, stranger,
                  arena_printf(c->mem, "unknown element <%.80s> in <%s>; there are %.*s",
                               stranger->name, stranger->parent->name, (int)strlen(known) - 1,
                               known));
}

static status check_number(const checker *c, const xml_element *e)
{
    if (!e || (isdigit((unsigned char)*e->text) && !e->text[strspn(e->text, "0123456789")]))
        return ST_OK;
    return refuse(c, e, arena_printf(c->mem, "<%s> takes a number, not '%.80s'", e->name, e->text));
}

/* A <where> or a <frame>. */
static status check_place(const checker *c, const xml_element *place)
{
    if (place && !place->children.count)
        return refuse(c, place,
                      arena_printf(c->mem, "this <%s> is empty; give it a <func>, <path> or <line>",
                                   place->name));
    status st = refuse_strangers(c, place, IN_PLACE);
    return st == ST_OK ? check_number(c, xml_child(place, "line")) : st;
}

static status check_stack(const checker *c, const xml_element *stack)
{
    status st = refuse_strangers(c, stack, IN_STACK);
    for (size_t i = 0; stack && st == ST_OK && i < stack->children.count; i++)
        if (text_is(stack->children.at[i]->name, "frame"))
            st = check_place(c, stack->children.at[i]);
    return st;
}

/* One access of a race. */
static status check_side(const checker *c, const xml_element *side)
{
    const xml_element *where = xml_child(side, "where");
    return where ? check_place(c, where) : refuse_strangers(c, side, IN_SIDE);
}

static bool has_any(const xml_element *e, const char *names)
{
    for (size_t i = 0; e && i < e->children.count; i++)
        if (is_listed(names, e->children.at[i]->name))
            return true;
    return false;
}

static bool is_api_record(const xml_element *record)
{
    return text_is(xml_child(record, "kind")->text, "Api");
}

static bool names_place(const xml_element *holder)
{
    return has_any(xml_child(holder, "where"), "func path line ");
}

/* Whether the record is tied to some of the program's code, or to one CUDA function. */
static bool names_code(const xml_element *record)
{
    const xml_element *stack = xml_child(record, "hostStack");
    for (size_t i = 0; stack && i < stack->children.count; i++)
        if (xml_frame_is_compared(stack->children.at[i]) &&
            has_any(stack->children.at[i], "func path line module "))
            return true;
    const xml_element *what = xml_child(record, "what");
    return names_place(record) || names_place(xml_child(what, "source")) ||
           names_place(xml_child(what, "destination")) || has_any(what, "api ");
}

static bool names_fault(const xml_element *record)
{
    const xml_element *what = xml_child(record, "what"), *error = xml_child(what, "error");
    if (is_api_record(record))
        return has_any(what, "error result ");
    finding_kind unused;
    return has_any(what, "size direction ") || (error && finding_kind_named(error->text, &unused));
}

/* compute-sanitizer adds elements to these two from version to version. */
static status check_open_lists(const checker *c, const xml_element *record)
{
    const xml_element *what = xml_child(record, "what");
    if (!names_code(record)) {
        status st = refuse_strangers(c, record, IN_RECORD);
        return st == ST_OK ? refuse_strangers(c, what, IN_WHAT) : st;
    }
    const xml_element *stranger = first_stranger(record, IN_RECORD);
    stranger = stranger ? stranger : first_stranger(what, IN_WHAT);
    if (stranger)
        note(c, stranger,
             arena_printf(c->mem, "the rule ignores its unknown element <%.80s>", stranger->name));
    return ST_OK;
}

static status check_reach(const checker *c, const xml_element *record)
{
    if (names_code(record) || names_fault(record))
        return ST_OK;
    if (first_stranger(record, "kind level "))
        return refuse(c, record,
                      "nothing in this <record> is a condition; to hide all of its kind, leave "
                      "only the <kind>");
    if (text_is(xml_child(record, "kind")->text, "Precise"))
        note(c, record, "this rule has no condition, so it hides every bad access");
    return ST_OK;
}

/* compute-sanitizer has kinds for what we do not report, such as a copy of unwritten bytes. */
static bool is_only_theirs(const char *kind)
{
    return strstr(kind, "check") || is_listed("Hazard Sanitizer ", kind);
}

status xml_rule_check(arena *mem, const char *file, const xml_element *record, suppressions *set,
                      diag *d)
{
    const checker *c = &(checker){mem, file, set, d};
    const xml_element *kind = xml_child(record, "kind"), *what = xml_child(record, "what");
    if (!kind || !*kind->text)
        return refuse(c, record, "this <record> has no <kind>");
    if (!is_listed("Api Leak Imprecise Precise Initcheck Analysis Barrier ", kind->text)) {
        if (!is_only_theirs(kind->text))
            note(c, kind,
                 arena_printf(mem,
                              "no finding is of the kind '%.80s'; there are Api, Leak, "
                              "Imprecise, Precise, Initcheck, Analysis and Barrier",
                              kind->text));
        return ST_OK;
    }
    status st = check_place(c, xml_child(record, "where"));
    if (st == ST_OK)
        st = check_side(c, xml_child(what, "source"));
    if (st == ST_OK)
        st = check_side(c, xml_child(what, "destination"));
    if (st == ST_OK)
        st = check_stack(c, xml_child(record, "hostStack"));
    if (st == ST_OK)
        st = check_number(c, xml_child(what, is_api_record(record) ? "result" : "size"));
    if (st == ST_OK)
        st = check_open_lists(c, record);
    return st == ST_OK ? check_reach(c, record) : st;
}
