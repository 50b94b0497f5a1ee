/* Reads the cubins of kernels.cu, writes changed ones, and reads those back. */
#include "image/closed.h"
#include "image/cubin_parts.h"
#include "image/cubin_write.h"
#include "inputs.h"

#include <stdio.h>

static const unsigned architectures[] = {75, 90, 120};

static const cubin *opened(str bytes)
{
    cubin *file = ARENA_NEW(mem, cubin);
    if (cubin_open(mem, bytes, file, &why) != ST_OK)
        fail_msg("%s", why.message);
    return file;
}

static str bytes_for(unsigned sm)
{
    return load(arena_printf(mem, "kernels/%u.cubin", sm));
}

static cubin_kernel kernel_in(const cubin *file, const char *name)
{
    cubin_kernel k = {0};
    if (cubin_find_kernel(mem, file, name, &k, &why) != ST_OK)
        fail_msg("%s: %s", name, why.message);
    return k;
}

static cubin_kernel kernel_for(unsigned sm, const char *name)
{
    return kernel_in(opened(bytes_for(sm)), name);
}

static const cubin_symbol *variable_in(const cubin *file, const char *name)
{
    VEC_EACH (variable, file->variables)
        if (text_is((*variable)->name, name))
            return *variable;
    return NULL;
}

static uint32_t slot_of(const cubin *file, const char *name)
{
    VEC_EACH (address, file->addresses)
        if (text_is(address->symbol->name, name))
            return address->offset_bytes;
    return UINT32_MAX;
}

static attribute attribute_of(const cubin_kernel *k, attribute_id id)
{
    reader r = {k->sections->attributes->bytes};
    for (attribute a; attribute_next(&r, &a);)
        if (a.id == id)
            return a;
    return (attribute){0};
}

/* ---- Reading ---- */

TEST(parameters_are_read_in_both_forms)
{
    static const uint32_t small_offsets[] = {0x160, 0x210, 0x380};
    for (size_t i = 0; i < COUNT_OF(architectures); i++) {
        cubin_kernel k = kernel_for(architectures[i], "plain");
        assert_int_equal(k.file->sm, architectures[i]);
        assert_int_equal(k.arguments_offset, small_offsets[i]);
        assert_int_equal(k.parameters.count, 2);
        assert_int_equal(cubin_arguments_bytes(&k), 9);
        k = kernel_in(k.file, "no_parameters");
        assert_int_equal(k.arguments_offset, small_offsets[i]);
        k = kernel_in(k.file, "large");
        assert_int_equal(k.parameters.at[1].offset_bytes, 8);
        assert_int_equal(k.parameters.at[1].size_bytes, 8000);
    }
}

TEST(memory_and_control_are_described)
{
    for (size_t i = 0; i < COUNT_OF(architectures); i++) {
        const cubin *file = opened(bytes_for(architectures[i]));
        cubin_kernel k = kernel_in(file, "shared");
        assert_int_equal(k.shared_bytes, 7 * 16);
        assert_int_equal(k.reserved_shared_bytes, file->sm >= 90 ? 1024 : 0);
        assert_int_equal(k.wide_loads.count, 1);
        assert_int_equal(k.wide_loads.at[0].unused_mask & 0xffff, 0xf000);
        assert_int_equal(kernel_in(file, "recursive").stack_bytes, UINT32_MAX);
        k = kernel_in(file, "divide");
        assert_int_equal(k.stack_bytes, 0);
        assert_int_equal(k.subroutines.count, 1);
        expect_text(k.subroutines.at[0].name, "div_s64");
        k = kernel_in(file, "jump");
        assert_int_equal(k.jumps.count, 1);
        assert_int_equal(k.jumps.at[0].targets.count, 3);
        assert_memory_equal(k.tables.at, k.jumps.at[0].targets.at, sizeof(uint32_t));
        k = kernel_in(file, "spill");
        assert_int_equal(k.registers, 24);
        assert_true(k.stack_bytes && k.spills.count);
    }
}

TEST(variables_and_their_addresses_are_listed)
{
    const cubin *file = opened(bytes_for(90));
    assert_int_equal(cubin_kernel_names(mem, file).count, 10);
    assert_int_equal(variable_in(file, "scale")->kind, CUBIN_CONSTANT);
    assert_int_equal(variable_in(file, "counter")->initial.length, 0);
    assert_memory_equal(variable_in(file, "table")->initial.at, ((int[]){1, 2, 3, 4}), 16);
    assert_int_equal(file->addresses.at[slot_of(file, "vprintf") / 8].symbol->kind, CUBIN_EXTERNAL);
    cubin_kernel k;
    assert_int_equal(cubin_find_kernel(mem, file, "absent", &k, &why), ST_NOT_FOUND);
}

TEST(unlinked_code_has_references_and_is_not_written)
{
    const cubin *file = opened(load("kernels/unlinked.cubin"));
    cubin_function function;
    assert_int_equal(cubin_find_function(mem, file, "variables", &function, &why), ST_OK);
    size_t constants = 0;
    VEC_EACH (reference, function.references)
        constants += reference->symbol == variable_in(file, "scale");
    assert_int_equal(constants, 1);
    cubin_kernel k = kernel_in(file, "variables");
    assert_non_null(k.unresolved);
    str out;
    assert_int_equal(cubin_write_kernel(mem, &k, &(cubin_edit){k.code}, &out, &why),
                     ST_UNSUPPORTED);
}

static bool is_line_with(cubin_source source, const char *mark)
{
    str text;
    assert_int_equal(file_read(mem, source.file, &text, &why), ST_OK);
    uint32_t line = 1;
    for (const char *at = strstr(text.at, mark); at > text.at; at--)
        line += *at == '\n';
    return source.line == line;
}

TEST(an_inlined_instruction_has_its_line_and_its_call)
{
    cubin_kernel k = kernel_for(90, "plain");
    const cubin_lines *lines = cubin_read_lines(mem, &k);
    attribute exits = attribute_of(&k, ATTRIBUTE_EXITS);
    cubin_sources store =
        cubin_source_at(mem, lines, attribute_word(&exits, 0) - INSTRUCTION_BYTES);
    assert_int_equal(store.count, 2);
    assert_true(is_line_with(store.at[0], "// the store"));
    assert_true(is_line_with(store.at[1], "// its call"));
    k = kernel_in(opened(load("90.cubin")), "scale");
    assert_int_equal(cubin_source_at(mem, cubin_read_lines(mem, &k), 0).count, 0);
}

/* Where a part of an opened file lies in a copy that may be changed. */
static char *place_in(char *copy, str original, const void *part)
{
    return copy + ((const char *)part - original.at);
}

TEST(damage_gives_a_message)
{
    str bytes = bytes_for(90);
    cubin file;
    assert_int_equal(cubin_open(mem, (str){bytes.at, bytes.length / 2}, &file, &why), ST_BAD_INPUT);
    cubin_kernel k = kernel_in(opened(bytes), "jump");
    char *copy = arena_copy(mem, bytes.at, bytes.length);
    place_in(copy, bytes, attribute_of(&k, ATTRIBUTE_JUMPS).value.at)[3] = 1;
    assert_int_equal(cubin_find_kernel(mem, opened((str){copy, bytes.length}), "jump", &k, &why),
                     ST_BAD_INPUT);
    expect_text(why.message, "the cubin is damaged: the kernel's attributes");
}

/* ---- Writing ---- */

static cubin_edit growing(const cubin_kernel *k)
{
    size_t size_bytes = k->code.length + 128;
    char *code = memcpy(arena_alloc(mem, size_bytes), k->code.at, k->code.length);
    memcpy(code + k->code.length, k->code.at + k->code.length - 128, 128);
    return (cubin_edit){.code = {code, size_bytes},
                        .registers = k->registers + 8,
                        .added_stack_bytes = 32,
                        .added_parameter_bytes = 32};
}

static str written(const cubin_kernel *k, const cubin_edit *edit)
{
    str out = {0};
    if (cubin_write_kernel(mem, k, edit, &out, &why) != ST_OK)
        fail_msg("%s: %s", k->name, why.message);
    return out;
}

static cubin_kernel rewritten(const cubin_kernel *k, const cubin_edit *edit)
{
    return kernel_in(opened(written(k, edit)), k->name);
}

static void expect_grown(const cubin_kernel *k)
{
    cubin_edit edit = growing(k);
    cubin_kernel made = rewritten(k, &edit);
    assert_int_equal(cubin_kernel_names(mem, made.file).count, 1);
    assert_true(str_equal(made.code, edit.code) && str_equal(made.tables, k->tables));
    assert_int_equal(made.sections->symbol->symbol.size_bytes, edit.code.length);
    assert_int_equal(made.registers, edit.registers);
    assert_true(attribute_of(&made, ATTRIBUTE_MAX_REGISTERS).number >= edit.registers);
    assert_int_equal(made.stack_bytes, k->sections->symbol->stack_bytes + 32);
    assert_int_equal(made.shared_bytes, k->shared_bytes);
    assert_int_equal(made.subroutines.count, k->subroutines.count);
    assert_int_equal(made.arguments_offset, k->arguments_offset);
    assert_int_equal(made.parameters.count, k->parameters.count + 1);
    assert_int_equal(cubin_arguments_bytes(&made), cubin_added_parameter_offset(k) + 32);
    assert_int_equal(attribute_of(&made, ATTRIBUTE_PARAMETERS_SIZE).number,
                     cubin_arguments_bytes(&made));
    attribute bank = attribute_of(&made, ATTRIBUTE_PARAMETER_BANK);
    assert_string_equal(made.file->index->symbols[attribute_word(&bank, 0)].symbol.name,
                        made.sections->arguments->name);
    VEC_EACH (section, made.file->elf.sections)
        assert_true(!strstr(section->name, "merc") &&
                    (!strstr(section->name, "debug") || !section->bytes.length));
}

static void for_every_kernel(void (*check)(const cubin_kernel *))
{
    for (size_t i = 0; i < COUNT_OF(architectures); i++) {
        const cubin *file = opened(bytes_for(architectures[i]));
        cubin_names names = cubin_kernel_names(mem, file);
        VEC_EACH (name, names) {
            cubin_kernel k = kernel_in(file, *name);
            check(&k);
        }
    }
}

TEST(every_kernel_reads_back_as_it_was_edited)
{
    for_every_kernel(expect_grown);
}

static void expect_listed(const cubin_kernel *k)
{
    if (k->file->sm != 90 && !text_is(k->name, "variables"))
        return; /* each takes half a second */
    cubin_edit edit = growing(k);
    assert_int_equal(file_replace(IMAGES "/written", written(k, &edit), &why), ST_OK);
    FILE *listing = popen("nvdisasm " IMAGES "/written 2>&1", "r");
    bool has_entry = false;
    for (char line[1024]; fgets(line, sizeof line, listing);) {
        if (text_starts_with(line, "nvdisasm"))
            fail_msg("%s: %s", k->name, line);
        has_entry |= text_is(line, arena_printf(mem, "%s:\n", k->name));
    }
    assert_int_equal(pclose(listing), 0);
    assert_true(has_entry);
}

TEST(nvdisasm_takes_what_is_written)
{
    if (!command_find("nvdisasm", (char[PATH_MAX]){0}))
        skip();
    for_every_kernel(expect_listed);
}

TEST(parameters_take_the_large_form_when_they_must)
{
    cubin_kernel k = kernel_for(90, "almost_large");
    cubin_edit edit = growing(&k);
    cubin_kernel made = rewritten(&k, &edit);
    assert_false(attribute_of(&made, ATTRIBUTE_LARGE_PARAMETER).id);
    edit.added_parameter_bytes++;
    made = rewritten(&k, &edit);
    assert_false(attribute_of(&made, ATTRIBUTE_PARAMETER).id);
    assert_int_equal(made.parameters.at[1].size_bytes, 4300);

    str out;
    cubin_kernel older = kernel_for(75, "almost_large");
    edit.code = older.code;
    assert_int_equal(cubin_write_kernel(mem, &older, &edit, &out, &why), ST_UNSUPPORTED);
    edit.code = k.code;
    edit.added_parameter_bytes = MAX_ARGUMENT_BYTES;
    assert_int_equal(cubin_write_kernel(mem, &k, &edit, &out, &why), ST_UNSUPPORTED);
}

TEST(attributes_follow_moved_instructions)
{
    cubin_kernel k = kernel_for(90, "spill");
    cubin_edit edit = growing(&k);
    VEC_PUSH(mem, edit.moves, ((cubin_move){k.spills.at[1], k.code.length}));
    VEC_PUSH(mem, edit.added_exits, k.code.length + INSTRUCTION_BYTES);
    cubin_kernel made = rewritten(&k, &edit);
    assert_int_equal(made.spills.at[0], k.spills.at[0]);
    assert_int_equal(made.spills.at[1], k.code.length);
    attribute exits = attribute_of(&made, ATTRIBUTE_EXITS);
    assert_int_equal(attribute_word_count(&exits), 2);
    assert_int_equal(attribute_word(&exits, 1), edit.added_exits.at[0]);
}

TEST(an_unknown_attribute_is_copied_only_if_it_is_too_small_for_an_offset)
{
    enum { UNKNOWN = 0xee, ID_BEFORE_VALUE = -3 };
    str bytes = bytes_for(90), out;
    cubin_kernel k = kernel_in(opened(bytes), "plain");
    char *copy = arena_copy(mem, bytes.at, bytes.length);
    char *id = place_in(copy, bytes, attribute_of(&k, ATTRIBUTE_EXITS).value.at) + ID_BEFORE_VALUE;
    *id = (char)UNKNOWN;
    k = kernel_in(opened((str){copy, bytes.length}), "plain");
    cubin_edit edit = growing(&k);
    assert_int_equal(cubin_write_kernel(mem, &k, &edit, &out, &why), ST_UNSUPPORTED);
    expect_text(why.message, "attribute 0xee");

    memcpy(id - 1, (uint8_t[]){FORMAT_SHORT, UNKNOWN, 7, 0, FORMAT_NONE, UNKNOWN, 0, 0}, 8);
    cubin_kernel made = rewritten(&k, &edit);
    assert_int_equal(attribute_of(&made, (attribute_id)UNKNOWN).number, 7);
}

enum { FOUND_AT = 0x7f001000 };

static bool find_only(const cubin_symbol *variable, uint64_t *address, void *name)
{
    *address = FOUND_AT;
    return text_is(variable->name, name);
}

static uint64_t address_in(str bytes, uint64_t offset_bytes)
{
    uint64_t address = 0;
    assert_true(bytes_copy(bytes, offset_bytes, &address, sizeof address));
    return address;
}

static const cubin *written_finding(const cubin_kernel *k, const char *found)
{
    cubin_edit edit = growing(k);
    edit.find_variable = find_only;
    edit.context = (void *)found;
    VEC_EACH (address, k->file->addresses)
        if (!text_is(address->symbol->name, "unused") && !text_is(address->symbol->name, "table"))
            VEC_PUSH(mem, edit.used_addresses, address->offset_bytes + 4);
    return opened(written(k, &edit));
}

TEST(a_variable_is_shared_or_copied_or_left_out)
{
    for (size_t i = 0; i < COUNT_OF(architectures); i++) {
        cubin_kernel k = kernel_for(architectures[i], "variables");
        const cubin *made = written_finding(&k, "counter");
        str bank = made->index->addresses->bytes;
        assert_int_equal(address_in(bank, slot_of(k.file, "counter")), FOUND_AT);
        assert_int_equal(slot_of(made, "counter"), UINT32_MAX);
        assert_null(variable_in(made, "counter"));
        assert_null(variable_in(made, "unused"));
        assert_int_equal(slot_of(made, "vprintf"), slot_of(k.file, "vprintf"));
        uint32_t call[2] = {0};
        assert_true(bytes_copy(elf_contents(&made->elf, ".nv.callgraph"), 8, call, sizeof call));
        assert_string_equal(made->index->symbols[call[0]].symbol.name, "variables");
        assert_string_equal(made->index->symbols[call[1]].symbol.name, "vprintf");
        assert_string_equal(variable_in(made, "$str")->initial.at, "value %d\n");
        assert_true(
            str_equal(variable_in(made, "scale")->initial, variable_in(k.file, "scale")->initial));

        /* `second` points into `table`, which the code itself does not name. */
        cubin_relocations data;
        const elf_section *initialised = elf_find(&made->elf, ".nv.global.init");
        assert_int_equal(cubin_read_relocations(mem, made, initialised, &data, &why), ST_OK);
        assert_int_equal(data.count, 1);
        assert_int_equal(data.at->address.offset_bytes, variable_in(made, "second")->offset_bytes);
        assert_ptr_equal(data.at->address.symbol, variable_in(made, "table"));
        assert_int_equal(data.at->address.addend, 4);
        made = written_finding(&k, "table");
        assert_int_equal(address_in(variable_in(made, "second")->initial, 0), FOUND_AT + 4);
    }
}

/* ---- NVIDIA's libraries ---- */

static const char *library_of(const char *host, const char *name, bool is_static)
{
    closed_hosts hosts = {0};
    image img = {load(name), .is_static = is_static};
    const cubin *file = opened(image_cubin_for_device(mem, &img, 90));
    const char *found =
        closed_library_of(&hosts, arena_printf(mem, IMAGES "/%s", host), &img, file);
    closed_hosts_free(&hosts);
    return found ? found : "own";
}

TEST(closed_libraries_are_known_by_file_or_kernel)
{
    assert_string_equal(library_of("libcufft.so.12", "plain.fatbin", true), "cuFFT");
    assert_string_equal(library_of("whole", "named.cubin", true), "cuDNN");
    assert_string_equal(cubin_closed_library(opened(load("named.cubin"))), "cuDNN");
    assert_null(cubin_closed_library(opened(bytes_for(90))));
}

TEST(a_file_with_a_library_linked_in_keeps_its_own_modules)
{
    assert_string_equal(library_of("with-function.so", "generations.fatbin", true), "cuSOLVER");
    assert_string_equal(library_of("with-setting.so", "generations.fatbin", true), "cuBLAS");
    assert_string_equal(library_of("with-setting.so", "90.cubin", false), "cuBLAS");
    assert_string_equal(library_of("with-setting.so", "several.fatbin", true), "own");
    assert_string_equal(library_of("with-call.so", "generations.fatbin", true), "own");
    assert_string_equal(library_of("absent", "90.cubin", false), "own");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parameters_are_read_in_both_forms),
        cmocka_unit_test(memory_and_control_are_described),
        cmocka_unit_test(variables_and_their_addresses_are_listed),
        cmocka_unit_test(unlinked_code_has_references_and_is_not_written),
        cmocka_unit_test(an_inlined_instruction_has_its_line_and_its_call),
        cmocka_unit_test(damage_gives_a_message),
        cmocka_unit_test(every_kernel_reads_back_as_it_was_edited),
        cmocka_unit_test(nvdisasm_takes_what_is_written),
        cmocka_unit_test(parameters_take_the_large_form_when_they_must),
        cmocka_unit_test(attributes_follow_moved_instructions),
        cmocka_unit_test(an_unknown_attribute_is_copied_only_if_it_is_too_small_for_an_offset),
        cmocka_unit_test(a_variable_is_shared_or_copied_or_left_out),
        cmocka_unit_test(closed_libraries_are_known_by_file_or_kernel),
        cmocka_unit_test(a_file_with_a_library_linked_in_keeps_its_own_modules),
    };
    mem = arena_create();
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_destroy(mem);
    return failed;
}
