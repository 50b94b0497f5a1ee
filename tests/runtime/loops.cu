// loops SCENE [FAULT]: loops that are tested before they start, or after they end. A load that is
// dropped gives 0, so each scene prints a sum that shows which accesses took place.
#include "scenes.h"

#include <numeric>
#include <vector>

enum { ARRAYS = 45, LENGTH = 70, ODD_ONE = 37 };
enum { NONE, SHORT, FREED, MISALIGNED, NULL_ENTRY };

static int *ones(int count)
{
    return dev_copy(std::vector<int>(count, 1).data(), count);
}

static std::vector<int *> make_arrays(int fault)
{
    std::vector<int *> arrays;
    for (int k = 0; k < ARRAYS; k++)
        arrays.push_back(ones(k == ODD_ONE && fault == SHORT ? LENGTH - 3 : LENGTH + 1 + k % 5));
    if (fault == FREED)
        CHECK(cudaFree(arrays[ODD_ONE]));
    if (fault == MISALIGNED)
        arrays[ODD_ONE] = (int *)((char *)arrays[ODD_ONE] + 2);
    if (fault == NULL_ENTRY)
        arrays[ODD_ONE] = nullptr;
    return arrays;
}

static int **make_table(int fault)
{
    return dev_copy(make_arrays(fault).data(), ARRAYS);
}

static void print_sum(const int *values, int count)
{
    std::vector<int> copy(count);
    CHECK(cudaMemcpy(copy.data(), values, count * sizeof(int), cudaMemcpyDeviceToHost));
    printf("%d\n", std::accumulate(copy.begin(), copy.end(), 0));
}

// With `staggered`, the lanes of a warp have different tables.
__global__ void add_up(int *out, int **arrays, int count, int n, bool staggered)
{
    int i = threadIdx.x, sum = 0;
    if (i >= n)
        return;
    for (int k = staggered ? i % 2 : 0; k < count; k++)
        sum += arrays[k][i]; // ADD
    out[i] = sum;
}

template <bool staggered> static void sum(int fault)
{
    int *out = dev_zeros<int>(LENGTH);
    add_up<<<1, 96>>>(out, make_table(fault), ARRAYS, LENGTH, staggered);
    print_sum(out, LENGTH);
}

__global__ void copy_rows(int **to, int **from, int count, int shift)
{
    for (int k = 0; k < count; k++)
        to[k][(int)threadIdx.x + shift] = from[k][threadIdx.x] + 1; // COPY
}

static void copy(int fault)
{
    int **to = make_table(fault), *out = dev_zeros<int>(LENGTH);
    copy_rows<<<1, LENGTH>>>(to, make_table(NONE), ARRAYS, 0);
    add_up<<<1, 96>>>(out, to, ARRAYS, LENGTH - 3, false);
    print_sum(out, LENGTH);
}

static void below(int)
{
    copy_rows<<<1, LENGTH>>>(make_table(NONE), make_table(NONE), ARRAYS, -1);
    SYNC();
}

__global__ void relink(int *out, int **arrays, int **later, int *to, int count, int i)
{
    int sum = 0;
    for (int k = 0; k < count; k++) {
        sum += arrays[k][i]; // RELINKED
        later[k] = to;
    }
    *out = sum;
}

// The loop points its table's later entries at an array that is too short.
static void rewritten(int)
{
    int **table = make_table(NONE), *out = dev_zeros<int>(1);
    relink<<<1, 1>>>(out, table, table + 5, ones(LENGTH - 1), ARRAYS - 5, LENGTH - 1);
    print_sum(out, 1);
}

__global__ void add_chosen(int *out, const int *values, const int *chosen, int count)
{
    int sum = 0;
    for (int k = 0; k < count; k++)
        sum += values[chosen[k]]; // CHOSEN
    out[threadIdx.x] = sum;
}

static void gather(int fault)
{
    std::vector<int> chosen(ARRAYS, LENGTH - 1);
    chosen[ODD_ONE] += fault;
    int *out = dev_zeros<int>(2);
    add_chosen<<<1, 2>>>(out, ones(LENGTH), dev_copy(chosen.data(), ARRAYS), ARRAYS);
    print_sum(out, 2);
}

int main(int argc, char **argv)
{
    return play(argc, argv,
                {{"sum", sum<false>},
                 {"staggered", sum<true>},
                 {"copy", copy},
                 {"below", below},
                 {"rewritten", rewritten},
                 {"gather", gather}});
}
