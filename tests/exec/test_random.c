/* Random control flow, against an interpreter of one thread at a time. The programs jump anywhere,
 * call each other, and write registers on some paths only, which tries the ordering of blocks, the
 * merging of paths and the sharing of registers. */
#include "exec/rig.h"

enum { PROGRAMS = 300, FUNCTIONS = 3, LENGTH = 40, REGISTERS = 12, THREADS = 48, FUEL = 24 };

typedef enum { SET, MIX, SHOW, JUMP, CALL, RETURN } action;

typedef struct {
    action action;
    unsigned to, from, target, odds; /* it runs `odds` times in 8 */
} statement;

/* A function calls only later ones. */
typedef struct {
    statement body[FUNCTIONS][LENGTH];
} program;

static uint32_t next_state(uint32_t state)
{
    return state * 1664525 + 1013904223;
}

static unsigned draw(uint32_t *seed, unsigned limit)
{
    *seed = next_state(*seed);
    return (*seed >> 8) % limit;
}

static void generate(uint32_t seed, program *p)
{
    static const action actions[] = {SET,  SET,  SET,  MIX,  MIX,  MIX,  SHOW,
                                     SHOW, SHOW, JUMP, JUMP, JUMP, CALL, RETURN};
    for (unsigned f = 0; f < FUNCTIONS; f++) {
        for (unsigned i = 0; i < LENGTH; i++) {
            statement *s = &p->body[f][i];
            s->action = actions[draw(&seed, COUNT_OF(actions))];
            /* Neighbouring statements share registers, so that their lives are short. */
            s->to = (i * REGISTERS / LENGTH + draw(&seed, 2)) % REGISTERS;
            s->from = (i * REGISTERS / LENGTH + draw(&seed, 2)) % REGISTERS;
            s->target =
                (draw(&seed, 3) ? i + LENGTH - 4 + draw(&seed, 9) : draw(&seed, LENGTH)) % LENGTH;
            s->odds = s->action == RETURN ? 1 : MIN(1 + draw(&seed, 14), 8);
            if (s->action == CALL && f + 1 == FUNCTIONS)
                s->action = SHOW;
        }
    }
}

/* ---- The reference ---- */

/* A register that was never written reads as zero, which the PTX arranges with a mask. */
static uint32_t interpret(const program *p, unsigned f, uint32_t state)
{
    uint32_t registers[REGISTERS] = {0};
    unsigned fuel = FUEL;
    for (unsigned i = 0; i < LENGTH;) {
        const statement *s = &p->body[f][i++];
        state = next_state(state);
        if (state >> 29 >= s->odds)
            continue;
        if (s->action == RETURN || (s->action == JUMP && !--fuel))
            break;
        if (s->action == SET)
            registers[s->to] = state;
        else if (s->action == MIX)
            registers[s->to] = registers[s->from] + state;
        else if (s->action == SHOW)
            state ^= registers[s->from];
        else if (s->action == JUMP)
            i = s->target;
        else
            state = interpret(p, f + 1, state);
    }
    return state;
}

/* ---- The same in PTX ---- */

static void print_statement(const statement *s, unsigned f, strbuf *out)
{
    const char *guard = s->odds < 8 ? "@p" : "";
    strbuf_printf(out,
                  "mad.lo.u32 s, s, 1664525, 1013904223; shr.u32 t, s, 29; setp.lt.u32 p, t, %u;",
                  s->odds);
    if (s->action == MIX || s->action == SHOW)
        strbuf_printf(out, "bfe.s32 t, known, %u, 1; and.b32 t, t, r%u;", s->from, s->from);
    if (s->action == SET || s->action == MIX)
        strbuf_printf(out, "%s add.u32 r%u, s, %s; %s or.b32 known, known, %u;", guard, s->to,
                      s->action == SET ? "0" : "t", guard, 1U << s->to);
    else if (s->action == SHOW)
        strbuf_printf(out, "%s xor.b32 s, s, t;", guard);
    else if (s->action == JUMP)
        strbuf_printf(out,
                      "%s sub.u32 fuel, fuel, 1; setp.eq.u32 q, fuel, 0; @q bra end; %s bra at%u;",
                      guard, guard, s->target);
    else if (s->action == CALL)
        strbuf_printf(out, "%s call (s), f%u, (s);", guard, f + 1);
    else
        strbuf_printf(out, "%s ret;", guard);
}

static void print_program(const program *p, strbuf *out)
{
    strbuf_puts(out, ".version 8.0\n.target sm_90\n.address_size 64\n");
    for (unsigned f = FUNCTIONS; f--;) {
        strbuf_printf(out,
                      ".func (.reg .b32 s) f%u(.reg .b32 in) { .reg .b32 r<%d>, t, known, fuel;"
                      ".reg .pred p, q; mov.u32 s, in; mov.u32 known, 0; mov.u32 fuel, %d;",
                      f, REGISTERS, FUEL);
        for (unsigned i = 0; i < LENGTH; i++) {
            strbuf_printf(out, "\nat%u: ", i);
            print_statement(&p->body[f][i], f, out);
        }
        strbuf_puts(out, "end: ret; }\n");
    }
    strbuf_puts(out,
                ".entry k(.param .u64 out) { .reg .b64 a; .reg .b32 t, m; ld.param.u64 a, [out];"
                "mov.u32 t, %tid.x; mad.wide.u32 a, t, 8, a; mul.lo.u32 t, t, 0x9e3779b9;"
                "call (t), f0, (t); activemask.b32 m; st.v2.u32 [a], {t, m}; }");
}

static void threads_compute_alone_and_return_together(void **state)
{
    (void)state;
    for (uint32_t seed = 0; seed < PROGRAMS; seed++) {
        program p;
        strbuf ptx = {0};
        generate(seed * 0x9e3779b9, &p);
        print_program(&p, &ptx);
        rig *r = rig_create((str){ptx.at, ptx.length});
        const uint32_t(*out)[2] = rig_buffer(r, sizeof(uint32_t[THREADS][2]));
        rig_expect_ok(r, "k", 1, THREADS, (const void *)&out);
        for (uint32_t t = 0; t < THREADS; t++)
            if (out[t][0] != interpret(&p, 0, t * 0x9e3779b9) ||
                out[t][1] != (t < 32 ? UINT32_MAX : 0xffff))
                fail_msg("program %u, thread %u: %x in lanes %x", seed, t, out[t][0], out[t][1]);
        rig_destroy(r);
        strbuf_free(&ptx);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(threads_compute_alone_and_return_together)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
