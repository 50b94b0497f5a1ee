/* Puts the run's variables into a new program's environment, and hides that from the program. */
#include "runtime/process/environment.h"

#include "base/file.h"
#include "channel/event.h"
#include "channel/variables.h"

#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

/* For a list that was changed: these come before the entry as it was given, or before "NAME=". */
#define WAS_GIVEN "WARPSAN_GIVEN_"
#define WAS_UNSET "WARPSAN_UNSET_"

enum { VARIABLE_LIMIT = 16 };

typedef struct {
    run_variable at[VARIABLE_LIMIT];
    size_t count;
} variable_list;

static variable_list needed; /* WARPSAN_RUN is the first */

static size_t count_entries(char *const *environment)
{
    size_t count = 0;
    while (environment && environment[count])
        count++;
    return count;
}

/* The last, as for the dynamic linker; or NULL. */
static const char *entry_for(run_variable v, char *const *environment)
{
    for (size_t i = count_entries(environment); i--;)
        if (variable_is_named_in(v, environment[i]))
            return environment[i];
    return NULL;
}

/* By hand, since a shell has an unsetenv of its own, which does not work before its main. */
static void remove_entries(char **environment, run_variable v)
{
    char **kept = environment;
    for (char **entry = environment; *entry; entry++)
        if (!variable_is_named_in(v, *entry))
            *kept++ = *entry;
    *kept = NULL;
}

static char **find_mark(void)
{
    for (char **entry = environ; entry && *entry; entry++)
        if (text_starts_with(*entry, WAS_GIVEN) || text_starts_with(*entry, WAS_UNSET))
            return entry;
    return NULL;
}

static void undo_changes_to_lists(void)
{
    static_assert(sizeof WAS_GIVEN == sizeof WAS_UNSET, "one length is skipped for both");
    for (char **at; (at = find_mark());) {
        char *mark = *at, *given = mark + strlen(WAS_GIVEN);
        remove_entries(environ, (run_variable){.entry = mark});
        remove_entries(environ, (run_variable){.entry = given});
        if (text_starts_with(mark, WAS_UNSET))
            continue;
        size_t count = count_entries(environ); /* the mark has left room */
        environ[count] = given;
        environ[count + 1] = NULL;
    }
}

__attribute__((constructor)) static void learn_variables(void)
{
    static arena *mem; /* for good */
    undo_changes_to_lists();
    if (!channel_folder())
        return;
    int program_errno = errno;
    mem = arena_create();
    str records = str_of("");
    diag unused;
    file_read(mem, arena_printf(mem, "%s/" RUN_VARIABLES_FILE, channel_folder()), &records,
              &unused);
    for (const char *at = records.at; *at && needed.count < VARIABLE_LIMIT - 1;
         at += strlen(at) + 1)
        needed.at[needed.count++] = (run_variable){(variable_placement)*at, at + 1};
    errno = program_errno;
}

static bool leads_to_another_run(char *const *given)
{
    const char *theirs = entry_for(needed.at[0], given);
    return variable_is_kept(needed.at[0], theirs) && !text_is(theirs, needed.at[0].entry);
}

static variable_list missing_from(char *const *given, run_variable scope)
{
    variable_list wanted = needed, missing = {0};
    if (!needed.count || leads_to_another_run(given))
        return missing;
    if (channel_scope())
        wanted.at[wanted.count++] = scope;
    for (const run_variable *v = wanted.at; v < wanted.at + wanted.count; v++)
        if (!variable_is_kept(*v, entry_for(*v, given)))
            missing.at[missing.count++] = *v;
    return missing;
}

/* With a new root or a new user it may not be, and the dynamic linker would complain. */
static bool folder_is_in_reach(void)
{
    return access(channel_folder(), X_OK) == 0;
}

/* For the joined entry and its mark. */
static size_t bytes_to_add(run_variable v, char *const *given)
{
    return 2 * variable_joined_bytes(v, entry_for(v, given)) + strlen(WAS_GIVEN);
}

static void add_variable(char **environment, run_variable v, char *text)
{
    const char *theirs = entry_for(v, environment);
    remove_entries(environment, v);
    char **end = environment + count_entries(environment);
    *end++ = variable_join(v, theirs, text);
    if (v.placement != PLACED_ALONE) {
        char *mark = *end++ = text + strlen(text) + 1;
        if (theirs)
            stpcpy(stpcpy(mark, WAS_GIVEN), theirs);
        else
            *(char *)mempcpy(stpcpy(mark, WAS_UNSET), v.entry, strcspn(v.entry, "=") + 1) = '\0';
    }
    *end = NULL;
}

int environment_with_run(char *const *given, environment_user *use, void *data)
{
    char scope[sizeof SCOPE_VARIABLE "=18446744073709551615"];
    snprintf(scope, sizeof scope, SCOPE_VARIABLE "=%" PRIu64, channel_scope());
    variable_list missing = missing_from(given, (run_variable){PLACED_ALONE, scope});
    if (!missing.count || !folder_is_in_reach())
        return use(given, data);

    size_t count = count_entries(given), text_bytes = 1;
    for (size_t i = 0; i < missing.count; i++)
        text_bytes += bytes_to_add(missing.at[i], given);
    char *environment[count + 2 * missing.count + 1], text[text_bytes], *free_text = text;
    for (size_t i = 0; i < count; i++)
        environment[i] = given[i];
    environment[count] = NULL;
    for (size_t i = 0; i < missing.count; i++) {
        add_variable(environment, missing.at[i], free_text);
        free_text += bytes_to_add(missing.at[i], given);
    }
    return use(environment, data);
}
