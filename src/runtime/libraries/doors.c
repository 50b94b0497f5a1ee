/* Spells out the table's names, and reads a row's text into numbers. */
#include "runtime/libraries/doors.h"

#include "base/map.h"
#include "base/vec.h"

#include <ctype.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static const library *const libraries[] = {
    &cublas_library, &cublas_lt_library, &cudnn_library,    &cudnn_graph_library, &cufft_library,
    &curand_library, &cusolver_library,  &cusparse_library, &nccl_library};

static arena *mem;
static strmap by_symbol;
static VEC(door *) all;

/* Empty at the end of the text. */
static str next_word(const char **text)
{
    const char *start = *text + strspn(*text, " ");
    *text = start + strcspn(start, " ");
    return (str){start, (size_t)(*text - start)};
}

static void add_door(door model, str pattern, char letter)
{
    char *stem = arena_strndup(mem, pattern.at, pattern.length), *mark = strchr(stem, '?');
    const char *width = model.is_64_bit ? "_64" : "";
    if (mark)
        *mark = letter;
    model.letter = (char)toupper(letter);
    model.symbol = arena_printf(mem, "%s%s", stem, width);
    char *version = strstr(stem, "_v2");
    if (version)
        *version = '\0';
    model.name = arena_printf(mem, "%s%s", stem, width);
    door *d = arena_copy(mem, &model, sizeof model);
    strmap_put(mem, &by_symbol, str_of(d->symbol), d);
    VEC_PUSH(mem, all, d);
}

static void add_row(door model)
{
    const char *names = model.row->names, *letters = model.row->letters;
    for (str pattern; (pattern = next_word(&names)).length;) {
        if (!letters)
            add_door(model, pattern, 0);
        for (const char *letter = letters; letter && *letter; letter++)
            add_door(model, pattern, *letter);
    }
}

static void add_libraries(void)
{
    mem = arena_create();
    for (size_t i = 0; i < COUNT_OF(libraries); i++) {
        for (const call_row *row = libraries[i]->rows; row->names; row++) {
            add_row((door){.library = libraries[i], .row = row});
            if (libraries[i]->has_64_bit_forms && strchr(row->parameters, '#'))
                add_row((door){.library = libraries[i], .row = row, .is_64_bit = true});
        }
    }
}

door *const *doors_all(size_t *count)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, add_libraries);
    *count = all.count;
    return all.at;
}

/* Every symbol that a process imports is asked about, and most processes use no library. */
static bool may_be_of_library(const char *symbol)
{
    symbol += strspn(symbol, "_");
    if (text_starts_with(symbol, "cu"))
        return islower((unsigned char)symbol[2]) && !text_starts_with(symbol, "cuda");
    return text_starts_with(symbol, "nccl");
}

door *door_named(const char *symbol)
{
    size_t count;
    if (!may_be_of_library(symbol) || !doors_all(&count))
        return NULL;
    return strmap_get(&by_symbol, str_of(symbol));
}

/* ---- Signatures ---- */

static word_kind kind_of(const door *d, str word)
{
    if (word.at[0] == '*')
        return word.at[1] == '*' ? WORD_POINTER_ARRAY : WORD_POINTER;
    return word.at[0] == '=' || (word.at[0] == '#' && d->is_64_bit) ? WORD_INT64 : WORD_INT32;
}

static void read_parameters(const door *d, signature *s)
{
    const char *text = d->row->parameters;
    for (str word; (word = next_word(&text)).length;) {
        size_t marks = strspn(word.at, "*#=");
        if (word.at[0] == '~')
            continue;
        s->kinds[s->parameter_count] = kind_of(d, word);
        s->names[s->parameter_count++] = (str){word.at + marks, word.length - marks};
    }
}

parameter_number signature_find(const signature *s, str name)
{
    for (size_t i = 0; i < s->parameter_count; i++)
        if (str_equal(s->names[i], name))
            return (parameter_number)i;
    return NO_PARAMETER;
}

/* The first that the signature has of some names, in each of which a `?` stands for the operand. */
static parameter_number find_any(const signature *s, const char *patterns, const char *operand_name)
{
    parameter_number found = NO_PARAMETER;
    for (str word; found == NO_PARAMETER && (word = next_word(&patterns)).length;) {
        const char *mark = memchr(word.at, '?', word.length);
        char name[64];
        if (mark) {
            int before = (int)(mark - word.at), after = (int)word.length - before - 1;
            snprintf(name, sizeof name, "%.*s%s%.*s", before, word.at, operand_name, after,
                     mark + 1);
            word = str_of(name);
        }
        found = signature_find(s, word);
    }
    return found;
}

static bool bind_arguments(const signature *s, const char *text, bound_rule *b)
{
    for (str word; text && (word = next_word(&text)).length;) {
        shape_argument *a = &b->arguments[b->argument_count++];
        a->parameter = signature_find(s, word);
        if (isdigit((unsigned char)*word.at))
            a->number = strtol(word.at, NULL, 10);
        else if (a->parameter == NO_PARAMETER)
            return false;
    }
    return true;
}

static bool bind_rule(const signature *s, const operand_rule *rule, bound_rule *b)
{
    *b = (bound_rule){.rule = rule,
                      .pointer = find_any(s, "? ?array ?Array", rule->name),
                      .type = find_any(s, "?type ?Type dataType?", rule->name),
                      .stride = find_any(s, "stride?", rule->name),
                      .factor = NO_PARAMETER};
    if (rule->unless_zero)
        b->factor = signature_find(s, str_of(rule->unless_zero));
    return b->pointer != NO_PARAMETER && bind_arguments(s, rule->arguments, b);
}

bool door_read_signature(const door *d, signature *out)
{
    static const char *const sizes[] = {"m", "n", "nrhs", "batchCount", "batchSize"};
    *out = (signature){0};
    read_parameters(d, out);
    out->batch = find_any(out, "batchCount batchSize", NULL);
    out->stream = find_any(out, "stream", NULL);
    out->compute_type = find_any(out, "computeType", NULL);
    out->output_type = find_any(out, "Ctype", NULL);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        parameter_number size = find_any(out, sizes[i], NULL);
        if (size != NO_PARAMETER && out->kinds[size] < WORD_POINTER)
            out->sizes[out->size_count++] = size;
    }
    for (const operand_rule *rule = d->row->operands; rule && rule->name; rule++)
        if (!bind_rule(out, rule, &out->rules[out->rule_count++]))
            return false;
    return true;
}
