/* Roots, sites and proofs of compiled kernels on every architecture, and the lifter's contract. */
#include "base/file.h"
#include "lift/lifted.h"

#include <setjmp.h>

#include <cmocka.h>

enum { DAMAGED_COPIES = 20, DAMAGED_WORDS = 3 };

#define ONE_BLOCK "grid 1 1 1 block 64 1 1 "
#define TWO_BLOCKS "grid 2 1 1 block 64 1 1 "

static arena *mem;
static VEC(cubin *) files;

static bool has_kernel(const cubin *file, const char *name)
{
    return cubin_find_kernel(mem, file, name, &(cubin_kernel){0}, &(diag){0}) == ST_OK;
}

static lifted *lift(const cubin *file, const char *name, const argument_hints *hints)
{
    lifted *k = ARENA_NEW(mem, lifted);
    diag d;
    if (lifted_decode(mem, file, name, k, &d) != ST_OK || lifted_lift(mem, k, &d) != ST_OK ||
        lifted_analyse(mem, k, hints, &d) != ST_OK)
        fail_msg("%s for sm_%u: %s", name, file->sm, d.message);
    return k;
}

static const cubin *file_for(unsigned sm)
{
    VEC_EACH (file, files)
        if ((*file)->sm == sm)
            return *file;
    fail_msg("nothing was built for sm_%u", sm);
    return NULL;
}

/* ---- Roots ---- */

static const char *root_name(const site *s)
{
    static const char *const names[SOURCE_COUNT] = {[FROM_INDEXED_ARGUMENT] = "indexed",
                                                    [FROM_MERGE] = "merge",
                                                    [FROM_LOAD] = "loaded",
                                                    [FROM_NOTHING] = "none"};
    if (s->extent == EXTENT_UNKNOWN)
        return "unknown";
    if (source_of(s) == FROM_ARGUMENT)
        return arena_printf(mem, "%u%s", (unsigned)s->root->offset_bytes,
                            s->rounding ? "/word" : "");
    return source_of(s) == FROM_VARIABLE ? s->root->symbol->name : names[source_of(s)];
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Each once, in order. */
static const char *all_roots(const lifted *k)
{
    const char **names = ARENA_ARRAY(mem, const char *, k->sites->count + 1), *text = "";
    VEC_EACH (s, *k->sites)
        names[s->id] = root_name(s);
    qsort(names, k->sites->count, sizeof *names, compare_texts);
    for (size_t i = 0; i < k->sites->count; i++)
        if (!i || !text_is(names[i], names[i - 1]))
            text = arena_printf(mem, "%s%s%s", text, i ? ", " : "", names[i]);
    return text;
}

static void accesses_have_their_roots(void **state)
{
    (void)state;
    static const struct {
        const char *kernel, *pointers, *roots;
    } cases[] = {
        {"wide_strides", "0:[] 8:[]", "0, 8"},
        {"chosen", "0:[] 8:[]", "merge"},
        {"swapped", "0:[] 8:[]", "merge"},
        {"relocated", "0:[] 8:[] 16:[]", "0, 16"},
        {"indexed", "", "arguments, indexed"},
        {"by_reference", "32:[]", "32"},
        {"chased", "0:[]", "0, loaded"},
        {"byte_offsets", "0:[] 8:[]", "0, 8"},
        {"variables", "", "table"},
        {"constants", "0:[]", "0, biases, weights"},
        {"biased_constant", "0:[]", "0, " SASS_CONSTANT_BANK},
        {"both_shared", "0:[]", "0, shared"},
        {"on_stack", "0:[]", "0, stack"},
        {"half_atomic", "0:[]", "0/word"},
        {"byte_atomic", "0:[]", "0/word"},
        {"two_calls", "0:[] 8:[]", "0, 8"},
        {"spills", "0:[] 8:[]", "0, 8"},
        {"grid_barrier", "", ""},
        {"bulk_copy", "0:[]", "0, shared"},
        {"other_block", "", "shared"},
        {"paints", "", "0, 16"},
        {"all_devices", "0:[]", "0, unknown"},
    };
    VEC_EACH (file, files) {
        for (size_t i = 0; i < COUNT_OF(cases); i++) {
            argument_hints hints = launch_hints(launch_read(mem, cases[i].pointers));
            if ((*file)->sm != 90 && !has_kernel(*file, cases[i].kernel))
                continue;
            const char *found = all_roots(lift(*file, cases[i].kernel, &hints));
            if (!text_is(found, cases[i].roots))
                fail_msg("%s for sm_%u has the roots %s", cases[i].kernel, (*file)->sm, found);
        }
    }
}

static void the_spilling_kernel_does_spill(void **state)
{
    (void)state;
    VEC_EACH (file, files)
        assert_true(lift(*file, "spills", NULL)->kernel.stack_bytes > 0);
}

/* ---- Proofs ---- */

static bool is_proved(const cubin *file, const char *kernel, const char *format, int value)
{
    const char *hole = strchr(format, '#');
    described_launch *launch = launch_read(
        mem, arena_printf(mem, "%.*s%d%s", (int)(hole - format), format, value, hole + 1));
    argument_hints hints = launch_hints(launch);
    const lifted *k = lift(file, kernel, &hints);
    proof result;
    launch_prove(mem, launch, k->program, k->kernel.shared_bytes, &result);
    bool has_all = k->program->site_count && !result.unproved_count;
    proof_free(&result);
    return has_all;
}

static void proofs_are_exact(void **state)
{
    (void)state;
    static const struct {
        const char *kernel, *launch; /* # stands for one of the next two */
        int safe, faulty;
    } cases[] = {
        {"guarded", TWO_BLOCKS "0:[#] 8:i100", 400, 399},
        {"wide_strides", TWO_BLOCKS "0:[#] 8:[4000] 16:1000 24:3 32:5", 12012, 12011},
        {"wide_strides", TWO_BLOCKS "0:[12012] 8:[#] 16:1000 24:3 32:5", 4000, 3999},
        {"all_axes", "grid 2 3 5 block 7 4 3 0:[#]", 2525, 2524},
        {"signed_division", "grid 4 1 1 block 64 1 1 0:[#] 8:i13 12:i17", 884, 883},
        {"unsigned_remainder", TWO_BLOCKS "0:[#] 8:i37", 148, 147},
        {"constant_division", TWO_BLOCKS "0:[#]", 76, 75},
        {"wide_division", TWO_BLOCKS "0:[#] 8:0x500000000 16:0x100000000", 24, 23},
        {"wide_division", TWO_BLOCKS "0:[#] 8:0 16:10", 52, 51},
        {"wide_remainder", TWO_BLOCKS "0:[#] 8:0x500000000 16:50", 200, 199},
        {"magic_division", TWO_BLOCKS "0:[#] 8:i0x24924925 12:i3", 76, 75},
        {"small_arguments", ONE_BLOCK "0:[200] 8:i255 10:i#", 63, 62},
        {"clamped", TWO_BLOCKS "0:[#] 8:i100", 400, 399},
        {"chosen", ONE_BLOCK "0:[256] 8:[#] 16:i10", 256, 255},
        {"by_reference", ONE_BLOCK "32:[#] 820:i10", 40, 39},
        {"variables", ONE_BLOCK "0:i#", 99, 100},
        {"constants", "grid 1 1 1 block # 1 1 0:[4] 8:i63", 16, 17},
        {"constants", "grid 1 1 1 block 16 1 1 0:[4] 8:i#", 63, 64},
        {"both_shared", ONE_BLOCK "shared # 0:[1000]", 256, 252},
        {"both_shared", ONE_BLOCK "shared 256 0:[#]", 260, 259},
        {"halving", ONE_BLOCK "shared # 0:[4]", 128, 127},
        {"on_stack", ONE_BLOCK "0:[4] 8:i#", 199, 200},
        {"on_stack", ONE_BLOCK "0:[4] 8:i#", 0, -1},
        {"any_space", ONE_BLOCK "0:[1000] 8:i#", 0, 5},
        {"generic_shared", ONE_BLOCK "0:i#", 0, 1},
        {"generic_shared", ONE_BLOCK "0:i#", 0, -1},
        {"sine", ONE_BLOCK "0:[#]", 8, 7},
        {"talks", ONE_BLOCK "0:[#]", 40, 39},
        {"two_calls", ONE_BLOCK "0:[#] 8:[12] 16:i39", 156, 155},
        {"recursive", ONE_BLOCK "0:[#] 8:i1000", -1, 3996},
        {"spills", ONE_BLOCK "0:[284] 8:[#] 16:10", 284, 283},
        {"short_copy", ONE_BLOCK "0:[#] 8:i4", 1012, 1011},
        {"short_copy", ONE_BLOCK "0:[1] 8:i#", 0, 1},
        {"matrix_rows", "grid 1 1 1 block 32 1 1 shared # 0:[4]", 128, 127},
        {"bulk_copy", ONE_BLOCK "shared 80 0:[#] 8:i64", 64, 63},
        {"bulk_copy", ONE_BLOCK "shared # 0:[64] 8:i64", 80, 79},
        {"tensor_store", ONE_BLOCK "shared # 48:256", 384, 383},
        {"group_product", "grid 1 1 1 block 128 1 1 shared # 0:[4]", 2048, 2047},
    };
    unsigned wrong = 0;
    VEC_EACH (file, files) {
        for (size_t i = 0; i < COUNT_OF(cases); i++) {
            const char *kernel = cases[i].kernel;
            if ((*file)->sm != 90 && !has_kernel(*file, kernel))
                continue;
            bool misses =
                cases[i].safe >= 0 && !is_proved(*file, kernel, cases[i].launch, cases[i].safe);
            bool errs = is_proved(*file, kernel, cases[i].launch, cases[i].faulty);
            if (misses || errs)
                print_error("%s for sm_%u is %s\n", kernel, (*file)->sm,
                            errs ? "proved at fault" : "not proved");
            wrong += misses || errs;
        }
    }
    assert_int_equal(wrong, 0);
}

/* ---- The contract ---- */

static bool names_guard_or_chooses(const sass_instr *instr)
{
    return sass_is_guarded(instr) || instr->op == SASS_SEL || instr->op == SASS_USEL;
}

static void check_origins(const lifted *k)
{
    const routine *r = k->program->routines.at[0];
    PTX_EACH_INSTR (instr, r->f)
        assert_in_range(instr->origin, 1, k->code.count);
    for (size_t i = 1; i < r->cfg.blocks.count; i++) {
        const ptx_instr *label = r->cfg.blocks.at[i]->first;
        assert_int_equal(ptx_opcode(label), OP_LABEL);
        assert_int_equal(k->code.blocks.at[k->code.block_of[label->origin - 1]].first,
                         label->origin - 1);
    }
    VEC_EACH (at, r->roots.all) {
        const ptx_instr *instr = (*at)->value ? (*at)->value->instr : NULL;
        if (instr && (*at)->kind == ROOT_MERGE)
            assert_true(names_guard_or_chooses(&k->code.instrs[instr->origin - 1]));
        else if (instr)
            assert_true(k->code.instrs[instr->origin - 1].access_bytes >=
                        8 * ((*at)->value->lane + 1));
    }
}

static void origins_lead_back_to_the_machine_code(void **state)
{
    (void)state;
    VEC_EACH (file, files) {
        cubin_names names = cubin_kernel_names(mem, *file);
        VEC_EACH (name, names)
            if (!text_is(*name, "allocates"))
                check_origins(lift(*file, *name, NULL));
    }
}

static void what_cannot_be_followed_is_refused_with_a_reason(void **state)
{
    (void)state;
    lifted k;
    diag d;
    assert_int_equal(lifted_decode(mem, file_for(90), "allocates", &k, &d), ST_OK);
    assert_int_equal(lifted_lift(mem, &k, &d), ST_UNSUPPORTED);
    assert_non_null(strstr(d.message, "it calls malloc"));
    k.code.sm = 130;
    assert_int_equal(lifted_lift(mem, &k, &d), ST_UNSUPPORTED);
    assert_non_null(strstr(d.message, "sm_130"));
}

/* Takes a word from elsewhere in the kernel, or flips a bit. Many such kernels still decode. */
static void damage(char *code, size_t size_bytes, unsigned *seed)
{
    size_t count = size_bytes / SASS_INSTR_BYTES;
    char *word = code + rand_r(seed) % count * SASS_INSTR_BYTES;
    if (rand_r(seed) % 2)
        memmove(word, code + rand_r(seed) % count * SASS_INSTR_BYTES, SASS_INSTR_BYTES);
    else
        word[rand_r(seed) % 12] ^= (char)(1 << rand_r(seed) % 8);
}

static bool lifts_when_damaged(const cubin *file, const char *name, unsigned *seed)
{
    arena *own = arena_create();
    lifted k = {0};
    diag d;
    assert_int_equal(cubin_find_kernel(own, file, name, &k.kernel, &d), ST_OK);
    char *code = arena_copy(own, k.kernel.code.at, k.kernel.code.length);
    for (int i = 0; i < DAMAGED_WORDS; i++)
        damage(code, k.kernel.code.length, seed);
    k.kernel.code.at = code;
    bool lifts =
        sass_read_kernel(own, &k.kernel, &k.code, &d) == ST_OK && lifted_lift(own, &k, &d) == ST_OK;
    if (lifts && lifted_analyse(own, &k, NULL, &d) != ST_OK)
        fail_msg("%s for sm_%u: %s", name, file->sm, d.message);
    if (lifts) {
        proof result;
        launch_prove(own, launch_read(own, TWO_BLOCKS "0:[400] 8:i9 12:i7"), k.program, 0, &result);
        proof_free(&result);
    }
    arena_destroy(own);
    return lifts;
}

/* LIFT_DAMAGE sets how many copies of each kernel are tried. */
static void damaged_code_gives_valid_ir_or_a_status(void **state)
{
    (void)state;
    unsigned copies = chosen_number("LIFT_DAMAGE", DAMAGED_COPIES);
    unsigned seed = 1, tried = 0, survived = 0;
    for (unsigned copy = 0; copy < copies; copy++) {
        const cubin *file = files.at[copy % files.count];
        cubin_names names = cubin_kernel_names(mem, file);
        VEC_EACH (name, names)
            survived += lifts_when_damaged(file, *name, &seed);
        tried += names.count;
    }
    assert_in_range(survived, tried / 10, tried - 1);
}

static int open_files(void **state)
{
    (void)state;
    static const char *const targets[] = {TARGETS};
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        cubin *file = ARENA_NEW(mem, cubin);
        str bytes;
        diag d;
        if (file_read(mem, arena_printf(mem, KERNELS "%s.cubin", targets[i]), &bytes, &d) !=
                ST_OK ||
            cubin_open(mem, bytes, file, &d) != ST_OK)
            return -1;
        VEC_PUSH(mem, files, file);
    }
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accesses_have_their_roots),
        cmocka_unit_test(the_spilling_kernel_does_spill),
        cmocka_unit_test(proofs_are_exact),
        cmocka_unit_test(origins_lead_back_to_the_machine_code),
        cmocka_unit_test(what_cannot_be_followed_is_refused_with_a_reason),
        cmocka_unit_test(damaged_code_gives_valid_ir_or_a_status),
    };
    mem = arena_create();
    int failures = cmocka_run_group_tests(tests, open_files, NULL);
    arena_destroy(mem);
    return failures;
}
