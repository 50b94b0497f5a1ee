// Prints the host's microseconds for a call: the median of 101 batches.
#include "case.h"

#include <algorithm>
#include <chrono>
#include <vector>

enum { BATCHES = 101 };

// Batches are too short to fill the driver's queue.
template <class Call> static void time_calls(const char *name, int batch, Call call)
{
    std::vector<double> times;
    for (int i = 0; i < BATCHES; i++) {
        auto start = std::chrono::steady_clock::now();
        for (int j = 0; j < batch; j++)
            call(i * batch + j);
        std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - start;
        times.push_back(taken.count() / batch);
        SYNC();
    }
    std::sort(times.begin(), times.end());
    printf("%s %.2f\n", name, times[BATCHES / 2]);
}
