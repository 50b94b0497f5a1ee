/* Sends events from child processes, and reads the report that they make. */
#include "base/file.h"
#include "report/diagnose/demangle.h"
#include "report/diagnose/escape.h"
#include "report/gather/json_read.h"
#include "report/report.h"
#include "report/write/formats.h"

#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)

static arena *mem;
static char *folder, *text;
static size_t text_bytes;
static destinations files;
static outputs written;
static report *rep;
static report_verdict verdict;
static diag why;

static int start(__attribute__((unused)) void **state)
{
    static const run_settings settings = {.leak_check = true};
    mem = arena_create();
    folder = mkdtemp(arena_printf(mem, "/tmp/warpsan-test-XXXXXX"));
    setenv(RUN_VARIABLE, folder, true);
    files = (destinations){.mem = mem};
    written = (outputs){.setup.text = open_memstream(&text, &text_bytes)};
    written.setup.paths[OUTPUT_JSON] = arena_printf(mem, "%s/json", folder);
    fflush(written.setup.text);
    if (outputs_open(&written, OUTPUT_JSON, &files, &why) != ST_OK)
        return -1;
    outputs_go_live(&written);
    return report_open(&(report_setup){folder, &settings, "cpu", &written}, &rep, &why);
}

static int stop(__attribute__((unused)) void **state)
{
    report_close(rep);
    destinations_close(&files);
    fclose(written.setup.text);
    free(text);
    unlink(written.setup.paths[OUTPUT_JSON]);
    int left_over = rmdir(folder);
    arena_destroy(mem);
    return left_over;
}

/* Yields true in a new checked process, and false here once that has died. */
static bool in_child(void)
{
    pid_t pid = fork();
    if (pid)
        waitpid(pid, NULL, 0);
    else
        channel_attach()->counters.processes++;
    return !pid;
}

#define CHILD(...)      \
    if (in_child()) {   \
        __VA_ARGS__;    \
        raise(SIGKILL); \
    }

static void send(finding f)
{
    CHILD(channel_send_finding(&f))
}

static void finish(void)
{
    assert_int_equal(report_finish(rep, (run_ending){0}, &verdict, &why), ST_OK);
}

static const char *json(void)
{
    str contents = {""};
    assert_int_equal(file_read(mem, written.setup.paths[OUTPUT_JSON], &contents, &why), ST_OK);
    return contents.at;
}

static void expect(const char *whole, const char *part)
{
    if (!strstr(whole, part))
        fail_msg("no\n%s\nin\n%s", part, whole);
}

static finding overflow(uint64_t count)
{
    static frame source[] = {
        {.file = "/usr/local/cuda/include/sm_32_intrinsics.hpp", .line = 9},
        {.file = "saxpy.cu", .line = 4},
    };
    return (finding){
        .kind = KIND_OUT_OF_BOUNDS,
        .access = ACCESS_WRITE,
        .space = "global",
        .address = 0x10000 + 4000,
        .size_bytes = 4,
        .count = count,
        .object = {OBJECT_DEVICE, 0x10000, 4000, .argument = 4},
        .kernel = "_Z5saxpyifPfS_",
        .source = {source, COUNT_OF(source)},
        .thread = {232},
        .block = {3},
    };
}

TEST(a_finding_outlives_its_process)
{
    send(overflow(1));
    send(overflow(23));
    CHILD(channel_attach()->counters.proved += 40; channel_attach()->counters.checked += 2)
    finish();
    assert_int_equal(verdict.errors, 1);
    assert_string_equal(
        text, "========= Invalid __global__ write of size 4 bytes: out-of-bounds\n"
              "=========     at saxpy(int, float, float*, float*) in saxpy.cu:4\n"
              "=========         4 |   y[i] = a * x[i] + y[i];\n"
              "=========     by thread (232,0,0) in block (3,0,0), and 23 more times\n"
              "=========     0 bytes after the end of a 4,000-byte buffer, passed as argument 4\n"
              "=========\n"
              "========= LAUNCHES: 40 proved, 2 checked, 0 guarded\n"
              "========= LEAK SUMMARY: 0 bytes leaked in 0 allocations\n"
              "========= ERROR SUMMARY: 1 error\n");
    expect(json(), "{\"type\":\"finding\",\"kind\":\"out-of-bounds\",\"file\":\"saxpy.cu\","
                   "\"line\":4,\"count\":24,");
    expect(json(), "\"size\":4,\"offset\":4000,\"thread\":[232,0,0],\"block\":[3,0,0],");
    expect(json(), "\n{\"type\":\"summary\",\"format\":1,\"findings\":1,\"launches\":{\"proved\":"
                   "40,\"checked\":2,\"guarded\":0,\"partial\":0},");
}

TEST(a_count_that_grows_later_is_not_lost)
{
    send(overflow(1));
    report_poll(rep, 1000);
    assert_string_equal(text, "");
    report_poll(rep, 1600);
    expect(text, "in block (3,0,0)\n");
    expect(json(), "\"count\":1,");
    send(overflow(1999));
    finish();
    expect(text, "========= note: 2,000 times in all: out-of-bounds write in saxpy(int, float, "
                 "float*, float*) at saxpy.cu:4\n");
    expect(json(), "\"count\":2000,");
    assert_null(strstr(json(), "\"count\":1,"));
}

TEST(an_argument_is_one_site_for_every_kind_of_memory)
{
    finding f = overflow(1);
    for (f.object.kind = OBJECT_DEVICE; f.object.kind <= OBJECT_MAPPED; f.object.kind++)
        send(f);
    f.object = (finding_object){OBJECT_DEVICE, 0x10000, 4000, .argument = 3};
    send(f);
    finish();
    assert_int_equal(verdict.errors, 2);
    expect(json(), "\"count\":7,");
}

TEST(sites_are_lines_where_there_are_lines)
{
    finding f = overflow(1);
    for (f.site = 0; f.site < 4; f.site++)
        send(f);
    f.source.count = 0;
    for (f.site = 0; f.site < 2; f.site++)
        send(f);
    finish();
    assert_int_equal(verdict.errors, 3);
    expect(text, "and 3 more times");
    expect(text, "build with -lineinfo");
}

static finding machine_overflow(uint32_t offset_bytes, frame *launch)
{
    finding f = overflow(1);
    f.source.count = 0;
    f.instruction = 1 + offset_bytes;
    f.host = (frames){launch, 1};
    return f;
}

TEST(machine_code_is_blamed_on_the_line_that_launched_it)
{
    frame launch = {.function = "step", .file = "train.py", .line = 7};
    send(machine_overflow(0, &launch));
    send(machine_overflow(0x1a0, &launch));
    send(machine_overflow(0x1a0, &launch));
    launch.line = 9;
    send(machine_overflow(0x1a0, &launch));
    finish();
    assert_int_equal(verdict.errors, 3);
    expect(text, "at saxpy(int, float, float*, float*)+0x0\n");
    expect(text, "at saxpy(int, float, float*, float*)+0x1a0\n");
    expect(json(), "\"file\":\"train.py\",\"line\":7,\"count\":2,");
    expect(json(), "\"file\":\"train.py\",\"line\":9,\"count\":1,");

    ledger merged = {.names.mem = arena_create()};
    run_outcome total = {0};
    assert_int_equal(jsonl_read("log", str_of(json()), &merged, &total, &why), ST_OK);
    assert_int_equal(merged.errors, 3);
    char *xml;
    size_t xml_bytes;
    FILE *out = open_memstream(&xml, &xml_bytes);
    xml_write(out, &merged, &total);
    fclose(out);
    expect(xml, "<pc>0x0</pc>");
    expect(xml, "<pc>0x1a0</pc>");
    free(xml);
    ledger_close(&merged);
}

TEST(an_operator_is_named_without_its_overload)
{
    static const char *const cases[][2] = {
        {"_ZN2at4_ops10mul_Tensor4callERKNS_6TensorES4_", "aten::mul"},
        {"_ZN2at4_ops11add__Scalar10redispatchEv", "aten::add_"},
        {"_ZN2at4_ops15sum_dim_IntList4callEv", "aten::sum"},
        {"_ZN2at4_ops9_ctc_loss4callEv", "aten::_ctc_loss"},
        {"_ZN2at4_ops26native_batch_norm_backward4callEv", "aten::native_batch_norm_backward"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        frame stack[] = {{.function = "cudaLaunchKernel"},
                         {.function = "_ZN2at4_ops99cut_short"},
                         {.function = cases[i][0]},
                         {.function = "_ZN2at4_ops6linear4callEv"}};
        assert_string_equal(torch_operator_of(mem, (frames){stack, COUNT_OF(stack)}).name,
                            cases[i][1]);
    }
}

TEST(an_access_is_placed_against_its_object)
{
    static const struct {
        finding_kind kind;
        int offset;
        finding_object object;
        const char *wanted;
    } cases[] = {
        {KIND_OUT_OF_BOUNDS, -1, {OBJECT_DEVICE, 0, 80}, "1 byte before the start of an 80-byte"},
        {KIND_OUT_OF_BOUNDS, 8, {OBJECT_HEAP, 0, 10}, "at offset 8, and runs 2 bytes past the end"},
        {KIND_OUT_OF_BOUNDS, 20, {OBJECT_SHARED, 0, 16, "_ZZ1kIiEvPT_E4tile"}, "variable 'tile'\n"},
        {KIND_USE_AFTER_FREE, 8, {OBJECT_DEVICE, 0, 16}, "inside a 16-byte buffer that was freed"},
        {KIND_MISALIGNED, 2, {OBJECT_DEVICE, 0, 16}, "0x2 is aligned to only 2 bytes"},
        {KIND_WILD_ACCESS, 8, {OBJECT_NONE}, "0x8 is that of a null pointer"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        finding f = overflow(1);
        f.kind = cases[i].kind;
        f.address = cases[i].offset;
        f.object = cases[i].object;
        send(f);
    }
    finish();
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect(text, cases[i].wanted);
    expect(json(), "\"offset\":-1,");
}

TEST(an_unordered_launch_names_no_thread_or_size)
{
    finding f = overflow(1);
    f.kind = KIND_USE_BEFORE_ALLOC;
    f.size_bytes = 0;
    send(f);
    finish();
    expect(text, "Invalid __global__ write: use-before-alloc\n");
    expect(text, "y[i];\n=========     in a 4,000-byte buffer");
    assert_null(strstr(json(), "thread"));
}

TEST(python_frames_are_the_users_own)
{
    frame stack[] = {
        {"/env/lib/python3.12/site-packages/torch/lib/libtorch.so", 0x10},
        {.function = "run", .file = "/env/lib/python3.12/site-packages/triton/jit.py", .line = 7},
        {.function = "call", .file = "/tmp/torchinductor_me/ab/c.py", .line = 8},
        {.function = "step", .file = "train.py", .line = 9},
        {.function = "<module>", .file = "/env/bin/pytest", .line = 8},
        {.function = "<module>", .file = "<string>", .line = 1},
        {.function = "_run_code", .file = "<frozen runpy>", .line = 10},
    };
    finding f = overflow(1);
    f.host = (frames){stack, COUNT_OF(stack)};
    f.object.allocated = (frames){stack, 2};
    send(f);
    CHILD(channel_send_setting("A", "1"), channel_send_setting("A", "1"))
    finish();
    expect(text, "allocated in run at /env/");
    expect(text, "launched in step at train.py:9\n=========\n");
    expect(text, "none):\n=========     A=1\n========= LAUNCHES");
    expect(json(), "\"settings\":[{\"name\":\"A\",\"value\":\"1\"}]");
}

/* What a merge of this run's log alone would write. */
static const char *json_read_back(void)
{
    ledger l = {.names.mem = arena_create()};
    run_outcome total = {0};
    assert_int_equal(jsonl_read("log", str_of(json()), &l, &total, &why), ST_OK);
    char *again;
    size_t length;
    FILE *out = open_memstream(&again, &length);
    VEC_EACH (entry, l.entries)
        jsonl_entry(out, *entry);
    fclose(out);
    const char *kept = arena_strndup(mem, again, length);
    free(again);
    ledger_close(&l);
    return kept;
}

TEST(an_inferred_finding_names_suspects_and_no_thread)
{
    frame launch = {.function = "step", .file = "train.py", .line = 9};
    const char *suspects[] = {"_Z4axpyv"};
    finding f = overflow(1);
    f.source.count = 0;
    f.is_inferred = true;
    f.host = (frames){&launch, 1};
    f.suspects = suspects;
    f.suspect_count = 1;
    send(f);
    finding_object given = {OBJECT_DEVICE, 0x100, 8, .argument = 2, .allocated = f.host};
    send((finding){KIND_DEVICE_FAULT, .kernel = "k", .buffers = &given, .buffer_count = 1});
    finish();
    expect(text, "float*)\n=========     or at axpy()\n=========     0 bytes after the end");
    expect(text, "given an 8-byte buffer, passed as argument 2, allocated in step at train.py:9");
    assert_null(strstr(text, "-lineinfo"));
    expect(json(), "\"file\":\"train.py\",\"line\":9,");
    expect(json_read_back(), "\"suspects\":[\"axpy()\"]");
    expect(json(), json_read_back());
}

TEST(only_whole_printable_characters_pass)
{
    assert_string_equal(escape_controls(mem, "\t\u00e9\u540d\U0001f600"),
                        "\t\u00e9\u540d\U0001f600");
    /* Overlong, a surrogate, too large, a C1 control, and cut short. */
    const char *bad[] = {"\xc0\xaf", "\xed\xa0\x80", "\xf8\x90\x80\x80", "\xc2\x9b", "\xe5\x90"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_int_equal(strlen(escape_controls(mem, bad[i])), strlen("\\xNN") * strlen(bad[i]));
}

TEST(leaks_add_up)
{
    send((finding){KIND_LEAK, .object = {OBJECT_DEVICE, 0x100, 1024}});
    send((finding){KIND_LEAK, .object = {OBJECT_DEVICE, 0x900, 1000}});
    finish();
    expect(text, "========= Leaked 1,024 bytes at 0x100\n");
    expect(text, "and 1 more: 2,024 bytes in all");
    expect(text, "LEAK SUMMARY: 2024 bytes leaked in 2 allocations");
}

static void send_often(void)
{
    finding f = overflow(1);
    for (int i = 0; i < 1000; i++)
        channel_send_finding(&f);
}

TEST(processes_may_send_at_the_same_time)
{
    CHILD(pid_t other = fork(); send_often(); waitpid(other, NULL, 0))
    finish();
    assert_int_equal(verdict.errors, 1);
    expect(text, "and 1,999 more times");
}

static void send_repeats_and_new_sites(uint32_t first_site, uint32_t sites)
{
    finding f = overflow(1);
    f.source.count = 0;
    for (f.site = first_site; f.site < first_site + sites; f.site++)
        for (int i = 0; i < 20; i++)
            channel_send_finding(&f);
}

TEST(the_log_stays_small_and_loses_nothing)
{
    enum { SENDERS = 3, SITES = 500 };
    for (int i = 0; i < SENDERS; i++) {
        if (!fork()) {
            send_repeats_and_new_sites(i * SITES, SITES);
            raise(SIGKILL);
        }
    }
    const char *path = arena_printf(mem, "%s/" RUN_LOG_FILE, folder);
    usleep(300000); /* the senders get ahead */
    for (struct stat log; waitpid(-1, NULL, WNOHANG) >= 0; usleep(1000)) {
        assert_int_equal(stat(path, &log), 0);
        assert_in_range(log.st_size, 0, RUN_LOG_FULL_BYTES + 4096);
        report_poll(rep, 0);
    }
    finish();
    assert_int_equal(verdict.errors, SENDERS * SITES);
    size_t whole_counts = 0;
    for (const char *at = json(); (at = strstr(at, "\"count\":20,")); at++)
        whole_counts++;
    assert_int_equal(whole_counts, SENDERS * SITES);
}

TEST(notes_and_doubts_are_no_errors)
{
    finding doubt = overflow(1);
    doubt.doubtful = true;
    send(doubt);
    CHILD(channel_send_note("Not %s\nAt all", "UTF-8: \xff"), channel_send_note("twice"))
    CHILD(channel_send_note("twice"))
    finish();
    assert_int_equal(verdict.errors, 0);
    expect(text, "========= note: doubtful __global__ write");
    expect(text, "\n=========     At all\n========= note: twice\n========= LAUNCHES");
    expect(json(), "{\"type\":\"note\",\"kind\":\"out-of-bounds\"");
    expect(json(), "{\"type\":\"note\",\"message\":\"Not UTF-8: ?\\nAt all\"}");
}

TEST(kernels_are_replaced_within_a_process_and_summed_across)
{
    const char *reasons[] = {"spmv.cu:14: the address depends on loaded data"};
    kernel_report early = {"_Z4spmvv", 1, 0, 0, 5}, late = {"_Z4spmvv", 3, 2, 0, 5, 1, reasons, 1};
    CHILD(channel_send_kernel(&early), channel_send_kernel(&late))
    CHILD(channel_send_kernel(&early))
    finish();
    expect(text, "========= KERNEL spmv()\n"
                 "=========     launches: 4 proved, 2 checked, 0 guarded; sites: 4 of 5 proved\n"
                 "=========     spmv.cu:14: the address depends on loaded data\n");
}

TEST(a_torn_record_hides_no_other)
{
    strbuf record = {0};
    event_encode(&(event){EVENT_FINDING, .finding = overflow(1)}, &record);
    FILE *log = fopen(arena_printf(mem, "%s/" RUN_LOG_FILE, folder), "a");
    assert_non_null(log);
    fwrite(record.at, 1, 30, log);
    fclose(log);
    strbuf_free(&record);
    report_poll(rep, 0);
    CHILD(channel_send_note("after the tear"))
    finish();
    assert_int_equal(verdict.errors, 0);
    expect(text, "after the tear");
}

TEST(an_event_that_cannot_be_written_fails_the_run)
{
    CHILD(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0}), channel_send_note("lost"))
    assert_int_equal(report_finish(rep, (run_ending){0}, &verdict, &why), ST_SYSTEM);
    expect(why.message, "could not be written");
}

TEST(names_are_shortened)
{
    assert_string_equal(demangle(mem, "i"), "i");
    assert_string_equal(demangle(mem, "_Zbroken"), "_Zbroken");
    assert_string_equal(demangle(mem, "_Z1kB2v1B4longv"), "k()");
    assert_string_equal(demangle(mem, "__nv_static_4__abc__Z1kv"), "k()");
    assert_string_equal(demangle_qualified(mem, "_ZN3ops4fillIfEEvPT_i"), "ops::fill");
    assert_string_equal(demangle_qualified(mem, "_ZNK4Grid4sizeEv.isra.0"), "Grid::size");
    assert_string_equal(demangle_qualified(mem, "_ZN12_GLOBAL__N_14stepEv"), "step");
    assert_string_equal(demangle_briefly(mem, arena_printf(mem, "_Z4sortI300T%0299dEvv", 0)),
                        "sort<...>");
    const char *huge = arena_printf(mem, "_ZN7cutlass6kernelI2000T%01999dEEvv", 0);
    assert_string_equal(demangle_qualified(mem, huge), "cutlass::kernel");
    assert_string_equal(demangle_briefly(mem, huge), "cutlass::kernel<...>");
    assert_string_equal(demangle_bare(mem, "_ZZ4scanPiE4sums"), "sums");
}

int main(void)
{
#define WITH_REPORT(test) cmocka_unit_test_setup_teardown(test, start, stop)
    const struct CMUnitTest tests[] = {
        WITH_REPORT(a_finding_outlives_its_process),
        WITH_REPORT(a_count_that_grows_later_is_not_lost),
        WITH_REPORT(an_argument_is_one_site_for_every_kind_of_memory),
        WITH_REPORT(sites_are_lines_where_there_are_lines),
        WITH_REPORT(machine_code_is_blamed_on_the_line_that_launched_it),
        WITH_REPORT(an_operator_is_named_without_its_overload),
        WITH_REPORT(an_access_is_placed_against_its_object),
        WITH_REPORT(an_unordered_launch_names_no_thread_or_size),
        WITH_REPORT(python_frames_are_the_users_own),
        WITH_REPORT(an_inferred_finding_names_suspects_and_no_thread),
        WITH_REPORT(only_whole_printable_characters_pass),
        WITH_REPORT(leaks_add_up),
        WITH_REPORT(processes_may_send_at_the_same_time),
        WITH_REPORT(the_log_stays_small_and_loses_nothing),
        WITH_REPORT(notes_and_doubts_are_no_errors),
        WITH_REPORT(kernels_are_replaced_within_a_process_and_summed_across),
        WITH_REPORT(a_torn_record_hides_no_other),
        WITH_REPORT(an_event_that_cannot_be_written_fails_the_run),
        WITH_REPORT(names_are_shortened),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
