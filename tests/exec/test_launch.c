/* Faults, convergence, printing, attributes and observers, on small pieces of PTX. */
#include "cpu/exec/observer.h"
#include "exec/rig.h"

#define HEADER ".version 8.0\n.target sm_90\n.address_size 64\n"

/* The body starts on line 6. It finds a page of memory at %out, its thread number in %t, and the
 * address of its own word of that page in %own. */
static rig *rig_of(const char *declarations, const char *body)
{
    strbuf text = {0};
    strbuf_printf(&text,
                  HEADER "%s .entry k(.param .u64 out) { .reg .b64 %%out, %%own, %%d<4>; "
                         ".reg .b32 %%t, %%r<8>; .reg .pred %%p<4>;\n"
                         "ld.param.u64 %%out, [out]; mov.u32 %%t, %%tid.x; "
                         "mad.wide.u32 %%own, %%t, 4, %%out;\n%s }",
                  declarations, body);
    rig *r = rig_create((str){text.at, text.length});
    strbuf_free(&text);
    return r;
}

static uint32_t *run(rig *r, uint32_t threads)
{
    uint32_t *out = rig_buffer(r, EXEC_PAGE_BYTES);
    rig_expect_ok(r, "k", 1, threads, (void *)&out);
    return out;
}

static void faults_are_named(void **state)
{
    (void)state;
    static const struct {
        exec_result result;
        const char *message, *body, *declarations;
    } cases[] = {
        {EXEC_ILLEGAL_ADDRESS, "thread (33,0,0)", "st.global.u32 [%own+3964], 1;"},
        {EXEC_ILLEGAL_ADDRESS, "illegal read of 4 bytes at global address 0x0", "ld.u32 %t, [0];"},
        {EXEC_ILLEGAL_ADDRESS, "line 6: ld.global.u64", "ld.global.u64 %d0, [0xfffffffffffffff8];"},
        {EXEC_MISALIGNED_ADDRESS, "thread (1,0,0)", "ld.global.u64 %d0, [%own];"},
        {EXEC_ILLEGAL_ADDRESS, "shared address", "st.shared.u32 [s+4096], 1;", ".shared .b32 s;"},
        {EXEC_ILLEGAL_ADDRESS, "local address", ".local .b32 l; st.local.u32 [l+4096], 1;"},
        {EXEC_INVALID_SPACE, "atomic",
         ".local .b32 l; cvta.local.u64 %d0, l; red.add.u32 [%d0], 1;"},
        {EXEC_ILLEGAL_ADDRESS, "stack overflow", "call f;", ".func f() { call f; }"},
        {EXEC_ILLEGAL_ADDRESS, "stack overflow", "call f;", ".func f() { .local .b32 l; call f; }"},
        {EXEC_ILLEGAL_ADDRESS, "stack overflow", "alloca.u64 %d0, %out;"},
        {EXEC_INVALID_PC, "no function", "p: .callprototype _ (); call %out, p;"},
        {EXEC_TRAP, "thread (40,0,0)", "setp.eq.u32 %p0, %t, 40; @%p0 trap;"},
        {EXEC_TRAP, "no live block", "call free, (%out);", ".extern .func free(.param .b64 p);"},
        {EXEC_DEADLOCK, "line 6: bar.sync", "shr.u32 %r0, %t, 5; bar.sync %r0;"},
        {EXEC_UNSUPPORTED, "line 6: frobnicate.b32: the CPU device lacks", "frobnicate.b32 %t;"},
        {EXEC_UNSUPPORTED, "add.strange.s32: the CPU device lacks", "add.strange.s32 %t, %t, 1;"},
        {EXEC_UNSUPPORTED, "wrong type", "add.s32 %t, %p0, 1;"},
        {EXEC_UNSUPPORTED, "line 6: call: the CPU device lacks the function absent", "call absent;",
         ".extern .func absent();"},
        {EXEC_UNSUPPORTED, "line 6", "add.s32 %t, , ;"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        rig *r = rig_of(cases[i].declarations ? cases[i].declarations : "", cases[i].body);
        void *out = rig_buffer(r, EXEC_PAGE_BYTES);
        exec_result result = rig_run(r, "k", 3, 64, (void *)&out);
        if (result != cases[i].result || !strstr(r->why.message, cases[i].message))
            fail_msg("%s gave %d: %s", cases[i].body, result, r->why.message);
        rig_destroy(r);
    }
}

static void what_is_not_reached_does_not_fail(void **state)
{
    (void)state;
    rig *r = rig_of("", "setp.gt.u32 %p0, %t, 99; @%p0 frobnicate.b32 %t; @%p0 ld.u32 %t, [0];"
                        "st.u32 [%own], %t;");
    assert_int_equal(run(r, 8)[7], 7);
    rig_destroy(r);
}

static void pages_are_counted_and_may_be_read_only(void **state)
{
    (void)state;
    rig *r = rig_of("", "st.u32 [%own], 1;");
    uint32_t *out = run(r, 1);
    exec_memory_map(r->launch.memory, (uintptr_t)out + 8, 1, true);
    exec_memory_map(r->launch.memory, (uintptr_t)out, 1, false);
    exec_memory_unmap(r->launch.memory, (uintptr_t)out, EXEC_PAGE_BYTES, true);
    assert_int_equal(rig_run(r, "k", 1, 1, (void *)&out), EXEC_OK);
    exec_memory_unmap(r->launch.memory, (uintptr_t)out + 8, 1, true);
    assert_int_equal(rig_run(r, "k", 1, 1, (void *)&out), EXEC_ILLEGAL_ADDRESS);
    rig_destroy(r);
}

static void lanes_meet_again(void **state)
{
    (void)state;
    static const char *const bodies[] = {
        /* After a block that lies at the end and jumps back. */
        "@%p0 bra cold; back: activemask.b32 %r0; st.u32 [%own], %r0; ret;"
        "cold: call f; bra back;",
        /* After a loop that they leave one by one. */
        "mov.u32 %r1, 0; top: add.u32 %r1, %r1, 1; setp.le.u32 %p1, %r1, %t; @%p1 bra top;"
        "activemask.b32 %r0; st.u32 [%own], %r0;",
        /* At the top of a loop with two ways round. */
        "mov.u32 %r0, -1; mov.u32 %r1, 0; top: activemask.b32 %r2; and.b32 %r0, %r0, %r2;"
        "add.u32 %r1, %r1, 1; setp.gt.u32 %p1, %r1, 4; @%p1 bra end; @%p0 bra top; call f; bra top;"
        "end: st.u32 [%own], %r0;",
        /* After a loop with two ways in. */
        "mov.u32 %r1, 0; @%p0 bra b; a: add.u32 %r1, %r1, 1; b: add.u32 %r1, %r1, 2;"
        "setp.lt.u32 %p1, %r1, 9; @%p1 bra a; activemask.b32 %r0; st.u32 [%own], %r0;",
        /* After an indexed branch. */
        "ts: .branchtargets a, b, c; rem.u32 %r1, %t, 3; brx.idx %r1, ts; c: call f;"
        "a: activemask.b32 %r0; st.u32 [%own], %r0; ret; b: call f; bra a;",
    };
    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        strbuf body = {0};
        strbuf_printf(&body, "setp.lt.u32 %%p0, %%t, 5; %s", bodies[i]);
        rig *r = rig_of(".func f() { ret; }", body.at);
        const uint32_t *out = run(r, 32);
        for (unsigned lane = 0; lane < 32; lane++)
            assert_int_equal(out[lane], UINT32_MAX);
        strbuf_free(&body);
        rig_destroy(r);
    }
}

static void a_register_keeps_its_value_round_a_loop(void **state)
{
    (void)state;
    rig *r = rig_of("", "mov.u32 %r0, 0; top: setp.eq.u32 %p0, %r0, 0; @!%p0 bra skip;"
                        "add.u32 %r1, %t, 50; skip: @%p0 add.u32 %r2, %t, 7;"
                        "add.u32 %r3, %r1, %r2; st.u32 [%own], %r3;"
                        "add.u32 %r4, %r0, 1; add.u32 %r5, %r4, 1; sub.u32 %r6, %r5, %r4;"
                        "add.u32 %r0, %r0, %r6; setp.lt.u32 %p1, %r0, 3; @%p1 bra top;");
    assert_int_equal(run(r, 4)[3], 63);
    rig_destroy(r);
}

static void threads_that_exit_are_not_waited_for(void **state)
{
    (void)state;
    rig *r = rig_of("", "setp.ge.u32 %p0, %t, 40; @%p0 bra late; bar.red.popc.u32 %r0, 0, !%p0;"
                        "vote.sync.ballot.b32 %r1, 1, -1; add.u32 %r0, %r0, %r1;"
                        "st.u32 [%own], %r0; ret; late: st.u32 [%own], 1; exit;");
    assert_int_equal(run(r, 96)[39], 40 + 0xff);
    rig_destroy(r);
}

static void frames_lie_below_their_callers(void **state)
{
    (void)state;
    rig *r = rig_of(".shared .b8 s[100]; .shared .b8 unused[9]; .extern .shared .align 16 .b8 e[];"
                    ".func (.reg .b32 at) f(.reg .b32 n) { .local .b8 l[40]; mov.u32 at, l;"
                    "add.u32 at, at, n; }",
                    ".local .b8 l[24]; mov.u32 %r0, l; call (%r1), f, (40); mov.u32 %r2, s;"
                    "mov.u32 %r3, e; st.v4.u32 [%out], {%r0, %r1, %r2, %r3};"
                    "mov.u32 %r0, %dynamic_smem_size; st.u32 [%out+16], %r0;");
    r->launch.dynamic_shared_bytes = 300;
    const uint32_t *out = run(r, 1);
    assert_in_range(out[1], 1, out[0]);
    assert_int_equal(out[3] - out[2], 112);
    assert_int_equal(out[4], 300);
    exec_attributes attributes;
    assert_int_equal(
        exec_kernel_attributes(exec_program_kernel(r->program, "k"), &attributes, &r->why), ST_OK);
    assert_int_equal(attributes.static_shared_bytes, 100);
    assert_int_equal(attributes.local_bytes, 64);
    assert_int_equal(attributes.param_bytes, 8);
    assert_false(attributes.uses_heap);
    rig_destroy(r);
}

static void every_thread_of_a_three_dimensional_grid_runs_once(void **state)
{
    (void)state;
    rig *r = rig_of("", "mov.u32 %r0, %ctaid.z; mad.lo.u32 %r0, %r0, 2, %ctaid.y;"
                        "mad.lo.u32 %r0, %r0, 3, %tid.z; mad.lo.u32 %r0, %r0, 7, %tid.y;"
                        "mad.wide.u32 %own, %r0, 20, %own; red.add.u32 [%own], 1;");
    memcpy(r->launch.grid, (uint32_t[]){1, 2, 4}, sizeof r->launch.grid);
    memcpy(r->launch.block, (uint32_t[]){5, 7, 3}, sizeof r->launch.block);
    const uint32_t *out = run(r, 5);
    for (unsigned i = 0; i < EXEC_PAGE_BYTES / 4; i++)
        assert_int_equal(out[i], i < 8 * 105);
    rig_destroy(r);
}

static void printf_follows_c(void **state)
{
    (void)state;
    rig *r = rig_create(str_of(
        HEADER ".extern .func (.param .b32 n) vprintf(.param .b64 f, .param .b64 a);"
               ".entry k(.param .u64 f, .param .u64 a) { .reg .b64 f1, a1; .reg .b32 n;"
               "ld.param.u64 f1, [f]; ld.param.u64 a1, [a]; call (n), vprintf, (f1, a1); }"));
    static const char format[] = "%+04d|%-5.2s|%llx|%7.2f|%*c|%hhu|%%|%n|%";
    char *text = memcpy(rig_buffer(r, sizeof format), format, sizeof format);
    struct values {
        int number;
        const char *string;
        long long wide;
        double real;
        int width, letter, byte;
    } *values = rig_buffer(r, sizeof *values);
    *values = (struct values){7, text + 2, 0x123456789, 3.14159, 3, 'x', 0x1ff};
    rig_expect_ok(r, "k", 1, 1, (void *)(void *[]){text, values});
    assert_string_equal(r->printed.at, "+007|04   |123456789|   3.14|  x|255|%|%n|%");

    values->string = (const char *)r;
    assert_int_equal(rig_run(r, "k", 1, 1, (void *)(void *[]){text, values}), EXEC_ILLEGAL_ADDRESS);
    rig_destroy(r);
}

static void a_failed_assert_is_printed(void **state)
{
    (void)state;
    rig *r = rig_of(".global .b8 x[2] = {120}; .extern .func __assertfail(.param .b64 a, "
                    ".param .b64 b, .param .b32 c, .param .b64 d, .param .b64 e);",
                    "mov.u64 %d0, x; setp.eq.u32 %p0, %t, 2;"
                    "@%p0 call __assertfail, (%d0, %d0, 12, %d0, 1);");
    assert_int_equal(rig_run(r, "k", 1, 4, &(uint64_t){0}), EXEC_ASSERT);
    assert_string_equal(r->printed.at,
                        "x:12: x: block: [0,0,0], thread: [2,0,0] Assertion `x` failed.\n");
    rig_destroy(r);
}

/* Wants the selp's result and predicate, and a step before each guarded instruction. */
static const exec_study *study(arena *mem, ptx_function *f)
{
    uint32_t count = 0;
    PTX_EACH_INSTR (instr, f)
        instr->index = count++;
    exec_probe *probes = ARENA_ARRAY(mem, exec_probe, count);
    PTX_EACH_INSTR (instr, f) {
        exec_probe *probe = &probes[instr->index];
        probe->note = instr->guard.kind == OPND_NONE ? NULL : "guarded";
        if (ptx_opcode(instr) == OP_SELP) {
            VEC_PUSH(mem, probe->watches, (exec_watch){"result", &instr->operands[0]});
            VEC_PUSH(mem, probe->watches, (exec_watch){"choice", &instr->operands[3]});
        }
    }
    return arena_copy(mem, &(exec_study){probes, sizeof(uint32_t)}, sizeof(exec_study));
}

static void *begin(const ptx_function *kernel, const exec_launch *launch)
{
    strbuf *seen = &((rig *)launch->context)->printed;
    strbuf_printf(seen, "%s:", kernel->symbol->name);
    return seen;
}

static void note_step(void *seen, const exec_step *event)
{
    strbuf_printf(seen, "%s %x of %x after %u;", (const char *)event->place.note, event->active,
                  event->lanes, *(uint32_t *)event->place.frame);
}

static void note_value(void *seen, const exec_value *event)
{
    ++*(uint32_t *)event->place.frame;
    strbuf_printf(seen, "%s %u,%u %x;", (const char *)event->place.note, (unsigned)event->values[0],
                  (unsigned)event->values[1], event->truths & event->active);
}

static void note_access(void *seen, const exec_access *event)
{
    strbuf_printf(seen, "%s %u%s%s by %u;", ptx_space_name(event->space), event->size_bytes,
                  event->reads ? "r" : "", event->writes ? "w" : "", event->lane);
}

static void end(void *seen)
{
    strbuf_puts(seen, "end");
}

static void an_observer_sees_steps_values_and_accesses(void **state)
{
    (void)state;
    static const exec_observer observer = {study, begin, note_step, note_value, note_access, end};
    rig *r = rig_of(".shared .b64 s;", "cvta.shared.u64 %d0, s; ld.u64 %d1, [%d0];"
                                       "setp.eq.u32 %p0, %t, 1; selp.u64 %d2, 7, 9, %p0;"
                                       "@%p0 red.add.u32 [%own], 1;");
    exec_program_observe(r->program, &observer);
    run(r, 2);
    assert_string_equal(r->printed.at, "k:shared 8r by 0;shared 8r by 1;result 9,7 0;choice 0,0 2;"
                                       "guarded 2 of 3 after 2;global 4rw by 1;end");
    rig_destroy(r);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(faults_are_named),
        cmocka_unit_test(what_is_not_reached_does_not_fail),
        cmocka_unit_test(pages_are_counted_and_may_be_read_only),
        cmocka_unit_test(lanes_meet_again),
        cmocka_unit_test(a_register_keeps_its_value_round_a_loop),
        cmocka_unit_test(threads_that_exit_are_not_waited_for),
        cmocka_unit_test(frames_lie_below_their_callers),
        cmocka_unit_test(every_thread_of_a_three_dimensional_grid_runs_once),
        cmocka_unit_test(printf_follows_c),
        cmocka_unit_test(a_failed_assert_is_printed),
        cmocka_unit_test(an_observer_sees_steps_values_and_accesses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
