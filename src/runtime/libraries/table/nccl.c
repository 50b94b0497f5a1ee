/* NCCL's collectives and sends. Each rank's own buffers are held. */
#include "runtime/libraries/call.h"

enum { GET_RANK_COUNT = FIRST_OWN_HELPER, GET_OWN_RANK };
enum { ncclInProgress = 7 };

/* Its arguments are the count and the ncclDataType_t. Those of the next three go on with the
 * communicator and the root. */
static extent shape_share(const shape_input *in)
{
    static const uint8_t bits[] = {8, 8, 32, 32, 64, 64, 16, 32, 64, 16, 8, 8};
    uint64_t type = (uint64_t)in->values[1];
    in->operand->element_bits = type < COUNT_OF(bits) ? bits[type] : 0;
    return extent_of_run(in->values[0]);
}

static extent shape_all_shares(const shape_input *in)
{
    int ranks = 0;
    if (in->values[2])
        ASK(in->call, GET_RANK_COUNT, in->values[2], OUT(&ranks));
    in->operand->terms[0] = (term){"ranks", ranks};
    return extent_times(shape_share(in), ranks);
}

static bool is_root(const shape_input *in)
{
    int rank;
    return in->values[2] && ASK(in->call, GET_OWN_RANK, in->values[2], OUT(&rank)) &&
           rank == in->values[3];
}

static extent shape_share_at_root(const shape_input *in)
{
    return is_root(in) ? shape_share(in) : (extent){0};
}

static extent shape_all_shares_at_root(const shape_input *in)
{
    return is_root(in) ? shape_all_shares(in) : (extent){0};
}

#define SHARE(count) shape_share, count " datatype"
#define ALL_SHARES(count) shape_all_shares, count " datatype comm"
#define AT_ROOT "count datatype comm root"
#define BUFFERS "*sendbuff *recvbuff "

/* clang-format off */
static const call_row rows[] = {
    {"ncclAllReduce", NULL, BUFFERS "=count datatype op *comm *stream",
     OPERANDS(READS("sendbuff", SHARE("count")), WRITES("recvbuff", SHARE("count")))},
    {"ncclReduce", NULL, BUFFERS "=count datatype op root *comm *stream",
     OPERANDS(READS("sendbuff", SHARE("count")), WRITES("recvbuff", shape_share_at_root, AT_ROOT))},
    {"ncclBroadcast", NULL, BUFFERS "=count datatype root *comm *stream",
     OPERANDS(READS("sendbuff", shape_share_at_root, AT_ROOT), WRITES("recvbuff", SHARE("count")))},
    {"ncclBcast", NULL, "*buff =count datatype root *comm *stream",
     OPERANDS(WRITES("buff", SHARE("count")))},
    {"ncclAllGather", NULL, BUFFERS "=sendcount datatype *comm *stream",
     OPERANDS(READS("sendbuff", SHARE("sendcount")), WRITES("recvbuff", ALL_SHARES("sendcount")))},
    {"ncclReduceScatter", NULL, BUFFERS "=recvcount datatype op *comm *stream",
     OPERANDS(READS("sendbuff", ALL_SHARES("recvcount")), WRITES("recvbuff", SHARE("recvcount")))},
    {"ncclAlltoAll", NULL, BUFFERS "=count datatype *comm *stream",
     OPERANDS(READS("sendbuff", ALL_SHARES("count")), WRITES("recvbuff", ALL_SHARES("count")))},
    {"ncclGather", NULL, BUFFERS "=count datatype root *comm *stream",
     OPERANDS(READS("sendbuff", SHARE("count")),
              WRITES("recvbuff", shape_all_shares_at_root, AT_ROOT))},
    {"ncclScatter", NULL, BUFFERS "=count datatype root *comm *stream",
     OPERANDS(READS("sendbuff", shape_all_shares_at_root, AT_ROOT),
              WRITES("recvbuff", SHARE("count")))},
    {"ncclSend", NULL, "*sendbuff =count datatype peer *comm *stream",
     OPERANDS(READS("sendbuff", SHARE("count")))},
    {"ncclRecv", NULL, "*recvbuff =count datatype peer *comm *stream",
     OPERANDS(WRITES("recvbuff", SHARE("count")))},
    /* It launches the work of the calls in its group. */
    {"ncclGroupEnd", NULL, ""},
    {0},
};
/* clang-format on */

const library nccl_library = {
    "NCCL", rows, .pending_status = ncclInProgress,
    .helpers = {[GET_RANK_COUNT] = "ncclCommCount", [GET_OWN_RANK] = "ncclCommUserRank"}};
