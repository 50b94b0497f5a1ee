/* Makes a test of GoogleTest or Catch2 fail if it causes a finding.
 *
 * Both are usually linked statically, and differ by version in their virtual tables. So we find a
 * method and its class's table by their symbols, and put a function of ours where the table holds
 * the method. This file is built with -fexceptions, since tests throw through it. */
#include "base/file.h"
#include "base/map.h"
#include "channel/event.h"
#include "image/elf_file.h"
#include "runtime/objects/pointers.h"
#include "runtime/pools/library_symbols.h"
#include "runtime/process/process.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <sys/random.h>

/* Those that we replace take their object, and at most one reference. */
typedef void method(void *self, const void *argument);

typedef struct {
    /* Mangled names: how the class's table starts, and how the method starts and ends. */
    const char *table_start, *method_start, *method_end;
    const char *class_part; /* of both */
    method *ours;
    intmap originals; /* by what an object holds as its table's address */
} method_hook;

static method start_gtest, end_gtest, invoke_catch;

enum { GTEST_START, GTEST_END, CATCH_INVOKE };

/* The repeater tells all of GoogleTest's listeners. Catch2 has an invoker for each fixture. */
static method_hook hooks[] = {
    [GTEST_START] = {"_ZTVN7testing", "_ZN7testing", "11OnTestStartERKNS_8TestInfoE",
                     "17TestEventRepeater", start_gtest},
    [GTEST_END] = {"_ZTVN7testing", "_ZN7testing", "9OnTestEndERKNS_8TestInfoE",
                   "17TestEventRepeater", end_gtest},
    [CATCH_INVOKE] = {"_ZTVN5Catch", "_ZNK5Catch", "6invokeEv", "TestInvoker", invoke_catch},
};

static void call_original(const method_hook *h, void *self, const void *argument)
{
    method *original = intmap_get(&h->originals, *(uintptr_t *)self);
    original(self, argument);
}

/* So that tools which count warpsan's own lines do not count these again. */
static void remove_margins(char *report)
{
    char *to = report;
    for (const char *line = report; *line;) {
        line += strspn(line, "=");
        line += *line == ' ';
        size_t length = strcspn(line, "\n");
        length += line[length] == '\n';
        to = (char *)memmove(to, line, length) + length;
        line += length;
    }
    *to = '\0';
}

/* The errors since the last call, valid until the next; or NULL. */
static const char *take_report(void)
{
    static char *report;
    if (is_forked_child())
        return NULL;
    warpsan_finish_work();
    free(report);
    if (channel_ask(&report) < 0)
        return "this test could not be checked: the warpsan process does not answer";
    if (report)
        remove_margins(report);
    return report;
}

/* ---- GoogleTest ---- */

/* What ADD_FAILURE() calls. */
static struct {
    void (*make_helper)(void *helper, int type, const char *file, int line, const char *text);
    void (*make_message)(void *message);
    void (*assign)(void *helper, const void *message);
    void (*destroy_helper)(void *helper);
} gtest;

static void find_gtest_functions(const char *path, const char *table, uintptr_t base)
{
    library_symbol found[] = {
        {"_ZN7testing8internal12AssertHelperC1ENS_14TestPartResult4TypeEPKciS5_"},
        {"_ZN7testing7MessageC1Ev"},
        {"_ZNK7testing8internal12AssertHelperaSERKNS_7MessageE"},
        {"_ZN7testing8internal12AssertHelperD1Ev"},
    };
    library_find_symbols(path, table, found, COUNT_OF(found));
    for (size_t i = 0; i < COUNT_OF(found); i++)
        if (!found[i].offset)
            return;
    gtest.make_helper = host_pointer(base + found[0].offset);
    gtest.make_message = host_pointer(base + found[1].offset);
    gtest.assign = host_pointer(base + found[2].offset);
    gtest.destroy_helper = host_pointer(base + found[3].offset);
}

/* The message is empty and is kept, since its destructor is inline. Each object is one pointer. */
static void add_gtest_failure(const char *text)
{
    enum { NON_FATAL_FAILURE = 1, NO_LINE = -1, AMPLE_WORDS = 16 };
    static void *message[AMPLE_WORDS];
    void *helper[AMPLE_WORDS];
    if (!message[0])
        gtest.make_message(message);
    gtest.make_helper(helper, NON_FATAL_FAILURE, "warpsan", NO_LINE, text);
    gtest.assign(helper, message);
    gtest.destroy_helper(helper);
}

/* No test caused what a suite's set-up did. warpsan reports that by itself. */
static void start_gtest(void *self, const void *test)
{
    take_report();
    call_original(&hooks[GTEST_START], self, test);
}

static void end_gtest(void *self, const void *test)
{
    const char *report = take_report();
    if (report && gtest.assign)
        add_gtest_failure(report);
    call_original(&hooks[GTEST_END], self, test);
}

/* ---- Catch2 ---- */

/* Catch2 fails a test that throws a `const char *`, and shows the text. Itanium C++ ABI, 2.4. */
static void throw_text(const char *text)
{
    void *(*allocate)(size_t) = dlsym(RTLD_DEFAULT, "__cxa_allocate_exception");
    void (*raise)(void *, void *type, void *destructor) = dlsym(RTLD_DEFAULT, "__cxa_throw");
    void *type = dlsym(RTLD_DEFAULT, "_ZTIPKc");
    if (!allocate || !raise || !type)
        return;
    const char **exception = allocate(sizeof text);
    *exception = text;
    raise(exception, type, NULL);
}

/* A test that leaves by its own exception has failed already, and its report comes beside it. */
static void report_if_thrown(const bool *has_returned)
{
    if (!*has_returned)
        take_report();
}

static void invoke_catch(void *self, const void *unused)
{
    take_report();
    __attribute__((cleanup(report_if_thrown))) bool has_returned = false;
    call_original(&hooks[CATCH_INVOKE], self, unused);
    has_returned = true; /* NOLINT(clang-analyzer-deadcode.DeadStores): the cleanup reads it */
    const char *report = take_report();
    if (report)
        throw_text(report);
}

/* ---- Finding them ---- */

typedef struct {
    const char *name;
    void **at;
    size_t size_bytes;
} cxx_symbol;

typedef VEC(cxx_symbol) cxx_symbols;

static bool is_table_of(const method_hook *h, const char *name)
{
    return text_starts_with(name, h->table_start) && strstr(name, h->class_part);
}

static bool is_method_of(const method_hook *h, const char *name)
{
    if (!text_starts_with(name, h->method_start) || !strstr(name, h->class_part))
        return false;
    const char *end = strstr(name, h->method_end);
    return end && text_is(end, h->method_end);
}

static cxx_symbols list_wanted(arena *mem, const elf_file *elf, const elf_section *table,
                               uintptr_t base)
{
    cxx_symbols wanted = {0};
    Elf64_Sym symbol;
    const char *name;
    for (size_t i = 0; (name = elf_symbol(elf, table, i, &symbol)); i++) {
        bool is_wanted = false;
        for (const method_hook *h = hooks; h < hooks + COUNT_OF(hooks); h++)
            is_wanted = is_wanted || is_table_of(h, name) || is_method_of(h, name);
        if (is_wanted && symbol.st_shndx != SHN_UNDEF)
            VEC_PUSH(mem, wanted,
                     (cxx_symbol){name, host_pointer(base + symbol.st_value), symbol.st_size});
    }
    return wanted;
}

/* An object points past the table's offset and type. */
static void replace_in_table(method_hook *h, const cxx_symbol *table, const intmap *methods)
{
    enum { HEADER_WORDS = 2 };
    void **start = table->at + HEADER_WORDS, **end = table->at + table->size_bytes / sizeof *end;
    for (void **slot = start; slot < end; slot++) {
        if (*slot && intmap_get(methods, (uintptr_t)*slot)) {
            intmap_put(&h->originals, (uintptr_t)start, *slot);
            library_replace_slot(slot, h->ours);
        }
    }
}

static void attach(method_hook *h, cxx_symbols symbols)
{
    intmap methods = {0};
    VEC_EACH (symbol, symbols)
        if (is_method_of(h, symbol->name))
            intmap_put(&methods, (uintptr_t)symbol->at, symbol);
    VEC_EACH (symbol, symbols)
        if (is_table_of(h, symbol->name))
            replace_in_table(h, symbol, &methods);
    intmap_free(&methods);
}

static void attach_in_file(const char *path, uintptr_t base)
{
    arena *mem = arena_create();
    str contents = file_map(path);
    elf_file elf;
    diag unused;
    if (elf_open(mem, contents, &elf, &unused) == ST_OK) {
        const char *table = elf_find(&elf, ".symtab") ? ".symtab" : ".dynsym";
        cxx_symbols wanted = list_wanted(mem, &elf, elf_find(&elf, table), base);
        for (size_t i = 0; i < COUNT_OF(hooks); i++)
            attach(&hooks[i], wanted);
        if (hooks[GTEST_END].originals.count && !gtest.assign)
            find_gtest_functions(path, table, base);
    }
    file_unmap(contents);
    arena_destroy(mem);
}

static int visit_file(struct dl_phdr_info *file, __attribute__((unused)) size_t size,
                      __attribute__((unused)) void *unused)
{
    static const char *const libraries[] = {"libgtest", "libgmock", "libCatch2"};
    if (!*file->dlpi_name)
        attach_in_file("/proc/self/exe", file->dlpi_addr);
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (text_starts_with(basename(file->dlpi_name), libraries[i]))
            attach_in_file(file->dlpi_name, file->dlpi_addr);
    return 0;
}

/* The processes that a test starts inherit the scope. */
static void enter_new_scope(void)
{
    uint64_t scope = 0;
    if (getrandom(&scope, sizeof scope, 0) != sizeof scope)
        return;
    strbuf text = {0};
    strbuf_printf(&text, "%" PRIu64, scope);
    setenv(SCOPE_VARIABLE, text.at, true);
    strbuf_free(&text);
    channel_set_scope(scope);
}

/* In a process that has a scope, the findings belong to the test that started it. */
__attribute__((constructor)) static void attach_to_test_framework(void)
{
    if (!channel_attach() || settings()->frameworks_off || settings()->profile || channel_scope())
        return;
    dl_iterate_phdr(visit_file, NULL);
    if (hooks[GTEST_END].originals.count || hooks[CATCH_INVOKE].originals.count)
        enter_new_scope();
}
