/* The encodings of branches and barriers, of exchanges in a warp, and of special registers. */
#include "sass/encoding.h"

/* A set of scoreboards is an operand without a name. */
static bool sass_read_scoreboards(sass_reader *r, const sass_part *part)
{
    uint64_t set = sass_take_value(r, part);
    if (set)
        sass_add_operand(r, OPERAND_OTHER)->value = (int64_t)set;
    return true;
}

/* clang-format off */
#define HOPPER(word) {word, .only = FROM(SM90)}
FIELD(SPECIAL,        special, {72, 8}, CHOICES(
    [0] = {"SR_LANEID"}, {"SR_CLOCK"}, {"SR_VIRTCFG"}, {"SR_VIRTID"},
    [32] = {"SR_TID"}, {"SR_TID.X"}, {"SR_TID.Y"}, {"SR_TID.Z"},
    [37] = {"SR_CTAID.X"}, {"SR_CTAID.Y"}, {"SR_CTAID.Z"}, {"SR_NTID"},
    [42] = {"SR_NLATC"}, [44] = {"SR_SM_SPA_VERSION"},
    [46] = {"SR_LWINHI"}, {"SR_SWINHI"}, {"SR_SWINLO"}, {"SR_SWINSZ"}, {"SR_SMEMSZ"}, {"SR_SMEMBANKS"},
    [52] = {"SR_LWINLO"}, {"SR_LWINSZ"}, {"SR_LMEMLOSZ"}, {"SR_LMEMHIOFF"},
    [56] = {"SR_EQMASK"}, {"SR_LTMASK"}, {"SR_LEMASK"}, {"SR_GTMASK"}, {"SR_GEMASK"},
    [61] = {"SR_REGALLOC"}, {"SR_BARRIERALLOC"},
    [64] = {"SR_GLOBALERRORSTATUS"}, HOPPER("SR_CGAERRORSTATUS"), {"SR_WARPERRORSTATUS"},
    [67] = {"SR_VIRTUALSMID"}, {"SR_VIRTUALENGINEID"},
    [80] = {"SR_CLOCKLO"}, {"SR_CLOCKHI"}, {"SR_GLOBALTIMERLO"}, {"SR_GLOBALTIMERHI"},
    [96] = {"SR_HWTASKID"},
    [100] = {"SR_PM0"}, {"SR_PM_HI0"}, {"SR_PM1"}, {"SR_PM_HI1"}, {"SR_PM2"}, {"SR_PM_HI2"},
    [106] = {"SR_PM3"}, {"SR_PM_HI3"}, {"SR_PM4"}, {"SR_PM_HI4"}, {"SR_PM5"}, {"SR_PM_HI5"},
    [112] = {"SR_PM6"}, {"SR_PM_HI6"}, {"SR_PM7"}, {"SR_PM_HI7"},
    [134] = {"SR_WARPGROUP_INFO", .only = SM90 | SM100}, {"SR_WARPGROUPID", .only = SM90 | SM100}, HOPPER("SR_CgaCtaId"), HOPPER("SR_GpcLocalCgaId"),
    [138] = {"SR_CgaSize", .only = FROM(SM100)}, HOPPER("SR_CTARegPoolSz"), [141] = {"SR_TMemSz", .only = FROM(SM100)},
    [255] = {"SRZ"}));
FIELD(TARGET,         target, {0});
FIELD(BARRIER,        register, {16}, .file = FILE_B);
FIELD(LANES,          register, {24}, .file = FILE_UR, .minus_bit = 30, .only = BEFORE(SM100));
FIELD(LANES100,       register, {24}, .file = FILE_UR, .minus_bit = 82, .only = FROM(SM100));
FIELD(BARRIER_ID,     immediate, {54, 4});
FIELD(THREADS,        immediate, {42, 12});
FIELD(THREADS_IF_ANY, immediate, {42, 12}, .traits = IS_OPTIONAL);
FIELD(LANE,           immediate, {53, 5});
FIELD(SEGMENT,        immediate, {40, 13});
FIELD(SCOREBOARD,     other, {44, 3}, CHOICES({"SB0"}, {"SB1"}, {"SB2"}, {"SB3"}, {"SB4"}, {"SB5"}));
FIELD(RETURN_HALF,    other, {31, 1}, CHOICES({"Rpc.LO"}, {"Rpc.HI"}));
FIELD(WARP_STATE,     other, {24, 5}, CHOICES([16] = {"THREAD_STATE_ENUM.0"}, {"THREAD_STATE_ENUM.1"}, {"THREAD_STATE_ENUM.2"},
    {"THREAD_STATE_ENUM.3"}, {"THREAD_STATE_ENUM.4"}, {"TRAP_RETURN_PC.LO"}, {"TRAP_RETURN_PC.HI"}, {"TRAP_RETURN_MASK"},
    {"MEXITED"}, {"MKILL"}, {"MACTIVE"}, {"MATEXIT"}, {"OPT_STACK"}, {"API_CALL_DEPTH"}));
FIELD(SCOREBOARDS,    scoreboards, {32, 6});
FIELD(RELIABILITY,    modifier, {72, 2}, .only = FROM(SM100), CHOICES({""}, {"RELIABLE"}, {"RECONVERGENT"}));
FIELD(ANY_LANE,       flag, {84, 1}, .name = "ANY", .only = FROM(SM90));
FIELD(WOKEN,          flag, {84, 1}, .name = "SYNCS", .only = FROM(SM90));
FIELD(NOINC,          flag, {86, 1}, .name = "NOINC");
FIELD(DEFERRED,       flag, {80, 1}, .name = "DEFER_BLOCKING");

MODIFIER(AGREEMENT,  32, 2, {""}, {"U"}, {"DIV"}, {"CONV"});
MODIFIER(DIVERGED,   32, 2, [2] = {"DIV"}, {"CONV"});
MODIFIER(DEPTH,      85, 2, {""}, {"INC"}, {"DEC"});
MODIFIER(VOTE_KIND,  72, 2, {"ALL"}, {"ANY"}, {"EQ"});
MODIFIER(SHUFFLE,    58, 2, {"IDX"}, {"UP"}, {"DOWN"}, {"BFLY"});
MODIFIER(REDUCTION,  78, 3, {""}, {"OR"}, {"XOR"}, {"SUM"}, {"MIN"}, {"MAX"});
MODIFIER(EXTREME,    78, 2, {"MAX"}, {"MAXABS"}, {"MIN"}, {"MINABS"});
MODIFIER(EXTREME_OF, 73, 2, {""}, {"S32"}, {"F32"});
MODIFIER(ARRIVAL,    77, 2, {"SYNC"}, {"ARV"});
MODIFIER(COUNTING,   74, 2, {"POPC"}, {"AND"}, {"OR"});
SIZER(COUNTER,       BY_DATA, 80, 1, {"32"}, {"", .bytes = 8});
SIZER(MATCHED,       BY_DATA, 73, 1, {""}, {"U64", .bytes = 8});

#define BAR_RED WHEN(77, 2, 2), NAMED("RED"), COUNTING, DEFERRED
#define COLLECTIVE WHEN(85, 2, 2), NAMED("COLLECTIVE")
#define PC(file) USE(file, 24, 2)

const sass_row sass_control_rows[] = {
    ROW(BRA,  0x147, F4, ALL, DEPTH, AGREEMENT, PS_IF_ANY, TARGET),
    ROW(BRA,  0x147, U4, FROM(SM80), DEPTH, DIVERGED, PS_IF_ANY, LANES, LANES100, TARGET),
    ROW(BRA,  0x147, U2, FROM(SM80), DEPTH, WHEN(32, 2, 1), NAMED("U"), ANY_LANE, PS_IF_ANY, REGISTER(UP, 24, 1, .minus_bit = 27), TARGET),
    ROW(BRA,  0x147, F4, FROM(SM90), DEPTH, WHEN(32, 2, 1), NAMED("U"), TAG(84, "ANY"), PS_IF_ANY, TARGET),
    ROW(BRX,  0x149, F4, ALL, DEPTH, PS_IF_ANY, PC(R), TARGET),
    ROW(BRXU, 0x158, U4, ALL, DEPTH, AGREEMENT, PS_IF_ANY, PC(UR), TARGET),
    ROW(CALL, 0x144, F4, ALL, NAMED("REL"), NOINC, PS_IF_ANY, TARGET),
    ROW(CALL, 0x144, F1, ALL, NAMED("REL"), NOINC, PS_IF_ANY, PC(R), TARGET),
    ROW(CALL, 0x143, F1, ALL, NAMED("ABS"), NOINC, PS_IF_ANY, PC(R)),
    ROW(CALL, 0x143, U4, ALL, NAMED("ABS"), NOINC, PS_IF_ANY, PC(UR)),
    /* The address is left to a relocation. */
    ROW(CALL,      0x143, F4, ALL, NAMED("ABS"), NOINC, PS_IF_ANY, WHEN(34, 16, 0), NUMBER(34, 16)),
    ROW(RET,       0x150, F4, ALL, NAMED("REL"), FLAG(86, "NODEC"), PS_IF_ANY, PC(R), TARGET),
    ROW(RET,       0x150, U4, ALL, NAMED("REL"), FLAG(86, "NODEC"), PS_IF_ANY, PC(UR), TARGET),
    ROW(RET,       0x150, F4, ALL, TAG(85, "ABS"), FLAG(86, "NODEC"), PS_IF_ANY, PC(R), WHEN(34, 16, 0), NUMBER(34, 16)),
    ROW(LEPC,      0x14e, F1, ALL, RD64),
    ROW(LEPC,      0x14e, F4, FROM(SM90), RD64, TARGET),
    UNIFORM(ULEPC, 0x1ce, U1, FROM(SM90), RD64),
    UNIFORM(ULEPC, 0x1ce, U4, FROM(SM90), RD64, TARGET),
    ROW(RPCMOV,    0x152, ANY_B, ALL, NAMED("32"), RETURN_HALF, B_BITS),
    ROW(RPCMOV,    0x153, F1, ALL, NAMED("32"), RD, RETURN_HALF),
    ROW(EXIT,      0x14d, F4, ALL, FLAG(84, "KEEPREFCOUNT"), FLAG(86, "NO_ATEXIT"), PS_IF_ANY),
    ROW(KILL,      0x15b, F4, ALL, PS_IF_ANY),
    ROW(BPT,       0x15c, F4, ALL, WHEN(84, 3, 3), NAMED("TRAP"), PART(immediate, {34, 3}, .traits = IS_OPTIONAL)),
    ROW(BPT,       0x15c, F4, ALL, WHEN(84, 3, 4), NAMED("INT"), PART(immediate, {34, 3}, .traits = IS_OPTIONAL)),

    ROW(BSSY,          0x145, F4, ALL, RELIABILITY, PS_IF_ANY, DEF(B, 16, 1), TARGET),
    ROW(BSYNC,         0x141, F4, ALL, RELIABILITY, PS_IF_ANY, BARRIER),
    ROW(BREAK,         0x142, F4, ALL, RELIABILITY, PS_IF_ANY, REGISTER(B, 16, 1, .traits = IS_UPDATED)),
    ROW(BMOV,          0x155, F1, ALL, NAMED("32"), RD, USE(B, 24, 1)),
    ROW(BMOV,          0x155, F1, ALL, NAMED("32"), TAG(84, "CLEAR"), RD, REGISTER(B, 24, 1, .traits = IS_UPDATED)),
    ROW(BMOV,          0x155, F1, ALL, NAMED("32"), RD, WARP_STATE),
    ROW(BMOV,          0x156, ANY_B, ALL, NAMED("32"), DEF(B, 24, 1), B_BITS),
    ROW(BMOV,          0x155, F7, BEFORE(SM90), NAMED("32"), DEF(B, 16, 1), WARP_STATE),
    ROW(BMOV,          0x156, F7, BEFORE(SM90), NAMED("32"), FLAG(84, "PQUAD"), WHEN(24, 5, 26), WARP_STATE, BARRIER),
    ROW(WARPSYNC,      0x148, ANY_B, BEFORE(SM90), PS_IF_ANY, B_BITS),
    ROW(WARPSYNC,      0x148, F1, FROM(SM90), FLAG(85, "EXCLUSIVE"), PS_IF_ANY, RA),
    ROW(WARPSYNC,      0x148, F1, FROM(SM90), COLLECTIVE, PS_IF_ANY, RA, TARGET),
    ROW(WARPSYNC,      0x148, F4, FROM(SM90), NAMED("ALL"), PS_IF_ANY),
    ROW(WARPSYNC,      0x148, F4, FROM(SM90), COLLECTIVE, NAMED("ALL"), PS_IF_ANY, TARGET),
    ROW(ENDCOLLECTIVE, 0x11b, F4, FROM(SM90), PS_IF_ANY),
    ROW(YIELD,         0x146, F4, ALL, PS_IF_ANY),
    ROW(NANOSLEEP,     0x15d, ANY_B, ALL, FLAG(86, "RAND"), FLAG(85, "WARP"), WOKEN, PS_IF_ANY, B_BITS),
    ROW(NOP,           0x118, F4, ALL, NO_PARTS),
    ROW(PMTRIG,        0x001, F4, ALL, PS_IF_ANY, NUMBER(32, 16)),
    ROW(PREEXIT,       0x02d, F4, FROM(SM90), NO_PARTS),
    ROW(ACQBULK,       0x02e, F4, FROM(SM90), NO_PARTS),
    ROW(DEPBAR,        0x11a, F4, ALL, TAG(47, "LE"), SCOREBOARD, NUMBER(38, 6), SCOREBOARDS),
    ROW(DEPBAR,        0x11a, F4, ALL, SCOREBOARDS),

    ROW(BAR,              0x11d, F5, ALL, WHEN(77, 2, 0), NAMED("SYNC"), DEFERRED, BARRIER_ID, THREADS_IF_ANY),
    ROW(BAR,              0x11d, F5, ALL, ARRIVAL, BARRIER_ID, THREADS),
    ROW(BAR,              0x11d, F5, ALL, BAR_RED, BARRIER_ID, THREADS_IF_ANY, PS),
    ROW(BAR,              0x11d, F2, ALL, WHEN(77, 2, 0), NAMED("SYNC"), DEFERRED, RB, THREADS_IF_ANY),
    ROW(BAR,              0x11d, F2, ALL, ARRIVAL, RB, THREADS),
    ROW(BAR,              0x11d, F2, ALL, BAR_RED, RB, THREADS_IF_ANY, PS),
    ROW(BAR,              0x11d, F4, ALL, ARRIVAL, DEFERRED, BARRIER_ID, RB),
    ROW(BAR,              0x11d, F4, ALL, BAR_RED, BARRIER_ID, RB, PS),
    ROW(BAR,              0x11d, F1, ALL, ARRIVAL, DEFERRED, RB, RB),
    ROW(BAR,              0x11d, F1, ALL, BAR_RED, RB, RB, PS),
    ROW(B2R,              0x11c, F1, ALL, WHEN(78, 2, 1), NAMED("RESULT"), RD, PD_IF_ANY),
    UNIFORM(UCGABAR_ARV,  0x1c7, U4, FROM(SM90), NO_PARTS),
    UNIFORM(UCGABAR_WAIT, 0x1c7, U6, FROM(SM90), NO_PARTS),
    UNIFORM(USETMAXREG,   0x1c8, U4, FROM(SM90), WHEN(72, 3, 5), NAMED("DEALLOC"), NAMED("CTAPOOL"), NO_PD, NUMBER(32, 10)),
    UNIFORM(USETMAXREG,   0x1c8, U4, FROM(SM90), WHEN(72, 3, 6), NAMED("TRY_ALLOC"), NAMED("CTAPOOL"), PD, NUMBER(32, 10)),

    ROW(VOTE,   0x006, F4, ALL, VOTE_KIND, REGISTER(R, 16, 1, .traits = IS_DEF | IS_OPTIONAL), PD, PS),
    ROW(VOTEU,  0x086, F4, ALL, VOTE_KIND, REGISTER(UR, 16, 1, .traits = IS_DEF | IS_OPTIONAL), DEF(UP, 81, 1), PS),
    ROW(ELECT,  0x02f, F4, FROM(SM90), FLAG(85, "IGNOREKILL"), PD, DEF(UR, 16, 1), PS),
    ROW(ELECT,  0x02f, U4, FROM(SM90), FLAG(85, "IGNOREKILL"), PD, DEF(UR, 16, 1), REGISTER(UR, 24, 1, .minus_bit = 72)),
    ROW(SHFL,   0x189, F1, ALL, SHUFFLE, PD, RD, RA, RB, RC),
    ROW(SHFL,   0x189, F2, ALL, SHUFFLE, PD, RD, RA, RB, SEGMENT),
    ROW(SHFL,   0x189, F4, ALL, SHUFFLE, PD, RD, RA, LANE, RC),
    ROW(SHFL,   0x189, F7, ALL, SHUFFLE, PD, RD, RA, LANE, SEGMENT),
    ROW(MATCH,  0x1a1, F1, ALL, TAG(79, "ANY"), MATCHED, NO_PD, RD, USE(R, 24, BY_DATA)),
    ROW(MATCH,  0x1a1, F1, ALL, NAMED("ALL"), MATCHED, PD, RD, USE(R, 24, BY_DATA)),
    ROW(REDUX,  0x1c4, F1, FROM(SM80), REDUCTION, FLAG(73, "S32"), DEF(UR, 16, 1), RA),
    ROW(CREDUX, 0x0cc, F1, SM100, EXTREME, EXTREME_OF, FLAG(77, "NAN"), DEF(UR, 16, 1), RA),

    ROW(S2R,         0x119, F4, ALL, RD, SPECIAL),
    UNIFORM(S2UR,    0x1c3, F4, ALL, RD, SPECIAL),
    ROW(CS2R,        0x005, F4, ALL, COUNTER, RD_SIZED, SPECIAL),
    UNIFORM(CS2UR,   0x0cb, F4, SM120, COUNTER, RD_SIZED, SPECIAL),
    ROW(GETLMEMBASE, 0x1c0, F1, ALL, RD64),
    {0},
};
/* clang-format on */
