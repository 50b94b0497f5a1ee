// One value that is tested twice gives one answer, and what cannot be certain is no error.
#include "scene.h"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <iostream>
#include <sstream>
#include <string>
#include <string_view>
#include <unistd.h>
#include <vector>

static int *buffer_if(bool wanted)
{
    return wanted ? buffer() : nullptr;
}

SCENE(floats)
{
    double beta = atof(argv[1]);
    float narrow = beta;
    int *p = buffer_if(beta != 0);
    RUN(32, if (narrow) p[threadIdx.x] = 1);
    RUN(32, if (narrow == 0.0f) return; p[threadIdx.x] = 1);
    RUN(32, if (fabsf(narrow) > 1e-6f) p[threadIdx.x] = 1);
    RUN(32, if (2 * narrow < -1 || beta >= 0.1) p[threadIdx.x] = 1);
    RUN(32, if ((int)beta) p[threadIdx.x] = 1);
    RUN(32, if (beta >= 0) p[threadIdx.x] = 1); // wild-access: argv[1] = "0"
    int *q = buffer_if(narrow > 0.5);
    RUN(32, if (!(narrow <= 0.5f)) q[threadIdx.x] = 1);
    RUN(32, if (narrow > 0.25f) q[threadIdx.x] = 1); // wild-access: argv[1] = "0.5"
}

SCENE(floats_with_defaults_and_in_pairs)
{
    float rate = argc > 1 ? std::stof(argv[1]) : 0.1f, limit = strtof(argv[2], nullptr);
    if (isnan(rate))
        return;
    int *p = buffer_if(rate > 0), *q = buffer_if(rate < limit), *r = buffer_if(expf(rate) > 2);
    RUN(32, if (rate > 0) p[threadIdx.x] = 1);
    RUN(32, if (limit > rate) q[threadIdx.x] = 1);
    if (expf(rate) > 3)
        FILL(r, 32);
    if (argc == 1)
        FILL(p, 33); // out-of-bounds
}

SCENE(floats_from_streams_and_options)
{
    float a, b, c = 0;
    scanf("%f", &a);
    std::cin >> b;
    for (int i = 1; i + 1 < argc; i++)
        if (!strcmp(argv[i], "--dropout"))
            c = atof(argv[++i]);
    int *p = buffer_if(a > 0), *q = buffer_if(b != 1), *r = buffer_if(c > 0);
    RUN(32, if (a > 0) p[threadIdx.x] = 1);
    RUN(32, if (b < 1) q[threadIdx.x] = 1);
    RUN(32, if (c > 0) r[threadIdx.x] = 1);
    RUN(32, if (a == 0) p[threadIdx.x] = 1); // wild-access: scanf = 0
    RUN(32, if (c < 0) r[threadIdx.x] = 1);  // wild-access: "--dropout"
}

SCENE(texts)
{
    const char *mode = argc > 1 ? argv[1] : "fast";
    int *p = buffer_if(!strcmp(mode, "fast")), *q = buffer_if(mode[0] == 'f');
    int *r = buffer_if(!strncasecmp(mode, "FA", 2)), *s = buffer_if(strstr(mode, "64"));
    if (strcmp("fast", mode) == 0)
        RUN(32, p[threadIdx.x] = q[threadIdx.x] + r[threadIdx.x]);
    if (strstr(mode, "64"))
        FILL(s, 32);
    if (!strcmp(mode, "fancy"))
        FILL(p, 32); // wild-access: argv[1] = "fancy"
    if (strlen(mode) == 0 && mode[0])
        FILL(p, 64);
    int *t = buffer_if(!strcmp(argv[2], argv[3]));
    if (!strcmp(argv[3], argv[2]))
        FILL(t, 32);
}

SCENE(a_text_is_not_both_a_word_and_another_number)
{
    int n = atoi(argv[1]), *p = buffer();
    if (!strcmp(argv[1], "auto"))
        FILL(p, 32 + n); // unknown
    if (!strncmp(argv[2], "--size=", 7))
        FILL(p, atoi(argv[2] + 7)); // out-of-bounds: argv[2] = "--size=33"
    FILL(p, atoi(argc > 9 ? "16" : "32"));
}

SCENE(strings)
{
    std::string mode = argv[1], copy = mode, other = "slow";
    int *p = buffer_if(mode == "slow"), *q = buffer_if(!mode.empty());
    int *r = buffer_if(mode.find("x") != std::string::npos);
    if (!(copy != "slow") || "slow" == mode || mode == other || !mode.compare("slow"))
        RUN(32, p[threadIdx.x] = q[threadIdx.x]);
    if (std::string_view(argv[1]) == "slow" || !strcmp(mode.c_str(), "slow"))
        FILL(p, 32);
    if (mode.find("x") != std::string::npos)
        FILL(r, 32);
    if (mode.size() > 2)
        FILL(p, 32); // wild-access
    int a, b;
    std::istringstream(argv[2]) >> a;
    std::stringstream again(argv[2]);
    again >> b;
    int *t = buffer(a);
    FILL(t, b);
}

static bool has_flag(int argc, char **argv, const char *flag)
{
    for (int i = 1; i < argc; i++)
        if (!strcmp(argv[i], flag))
            return true;
    return false;
}

static bool saw_flag(int argc, char **argv, const char *flag)
{
    bool seen = false;
    for (int i = 1; i < argc; i++)
        if (!strcmp(argv[i], flag))
            seen = true;
    return seen;
}

SCENE(a_flag_that_is_looked_for_twice)
{
    int *p = buffer_if(has_flag(argc, argv, "--bias")), *q = buffer_if(saw_flag(argc, argv, "-v"));
    if (has_flag(argc, argv, "--bias"))
        FILL(p, 32);
    if (saw_flag(argc, argv, "-v"))
        FILL(q, 32);
    if (has_flag(argc, argv, "--mask"))
        FILL(p, 32); // wild-access: "--mask"
}

SCENE(environment)
{
    int *p = buffer_if(getenv("TRACE")), *q = buffer(getenv("N") ? atoi(getenv("N")) : 32);
    for (int i = 0; i < atoi(argv[1]); i++)
        if (getenv("TRACE"))
            FILL(p, 32);
    FILL(q, getenv("N") ? atoi(getenv("N")) : 32);
    if (getenv("DEBUG"))
        FILL(p, 32); // wild-access: $TRACE unset
    setenv("SIZE", "32", 1);
    int *r = buffer();
    FILL(r, atoi(getenv("SIZE")));
}

SCENE(options_and_files)
{
    int *p = buffer(), *q = buffer_if(!access("weights", R_OK)), threads = 32;
    for (int c; (c = getopt(argc, argv, "a")) != -1;)
        if (c == 'b')
            threads = 64;
    FILL(p, threads);
    if (fopen("weights", "r"))
        FILL(q, 32);
    std::ifstream in(argv[1]);
    if (!in.is_open() || !(in >> threads))
        return;
    FILL(p, threads); // out-of-bounds
    errno = 0;
    long n = strtol(argv[2], nullptr, 10);
    if (!errno)
        FILL(p, n); // out-of-bounds
}

SCENE(properties)
{
    static cudaDeviceProp device;
    int *p = buffer(), major, limit, count, bus;
    cudaGetDeviceProperties(&device, 0);
    cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0);
    cudaDeviceGetAttribute(&limit, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0);
    cudaGetDeviceCount(&count);
    if (count < 1 || 10 * major + device.minor < 75 || device.maxThreadsDim[2] < 64 ||
        device.major != major || (major >= 9 && limit < 96 * 1024) || !device.unifiedAddressing ||
        device.totalGlobalMem < 1 << 20 || device.l2CacheSize <= 0)
        FILL(p, 64);
    if (limit < 96 * 1024)
        FILL(p, 64); // out-of-bounds: compute capability = 75
    count = device.multiProcessorCount;
    RUN(1, p[count - 1] = 1); // out-of-bounds: multiProcessorCount = 33
    cudaDeviceGetAttribute(&bus, cudaDevAttrPciBusId, 0);
    int *q = buffer_if(bus == 7);
    cudaDeviceGetAttribute(&bus, cudaDevAttrPciBusId, 0);
    if (bus == 7)
        FILL(q, 32);
    if (bus == 100000)
        FILL(p, 64); // unknown: a property of the device
}

SCENE(data_that_is_not_modelled)
{
    float *sum = buffer<float>(), result;
    int *p = buffer();
    RUN(32, atomicAdd(sum, 1.0f));
    cudaMemcpy(&result, sum, sizeof result, cudaMemcpyDeviceToHost);
    if (result < 0)
        FILL(p, 64);                              // unknown
    RUN(32, if (result < 0) p[threadIdx.x + 1] = 0); // unknown
    FILL(p, 33);                                  // out-of-bounds
    for (int step = 0; step < atoi(argv[1]); step++) {
        RUN(1, p[step] = 0); // unknown
        cudaMemcpy(&result, sum, sizeof result, cudaMemcpyDeviceToHost);
        if (result > 0)
            break;
    }
}

SCENE(a_buffer_that_only_one_branch_touches)
{
    int n = atoi(argv[1]), *p = buffer();
    if (n > 5)
        cudaFree(p);
    if (n <= 5)
        FILL(p, 32);
}

struct Scaling {
    float alpha, beta;
    int *p;
};
__constant__ float constant_beta;

SCENE(a_float_on_its_ways_to_a_kernel)
{
    float beta = atof(argv[1]), *on_device = buffer<float>(1);
    Scaling s = {1, beta, buffer_if(beta != 0)};
    cudaMemcpyToSymbol(constant_beta, &s.beta, sizeof(float));
    cudaMemcpy(on_device, &s.beta, sizeof(float), cudaMemcpyHostToDevice);
    RUN(32, if (s.beta * s.beta > 0 || constant_beta || *on_device) s.p[threadIdx.x] = 1);
}

SCENE(options_as_strings)
{
    std::vector<std::string> all(argv + 1, argv + argc);
    std::string mode = "plain";
    int n = 32;
    for (int i = 1; i < argc; i++) {
        std::string word = argv[i];
        if (word == "-n" && i + 1 < argc)
            n = std::stoi(argv[++i]);
        else if (word == "--mode")
            mode = argv[++i];
    }
    int *p = buffer_if(mode == "fused"), *q = buffer();
    if (mode == "fused")
        FILL(p, 32);
    FILL(q, n); // out-of-bounds: argv[1] = "-n"
    int *r = buffer_if(argc > 1 && all[0] == "x");
    if (argc > 1 && all[0] == "x")
        FILL(r, 32);
}

SCENE(formats_and_suffixes)
{
    int n = 32, *p = buffer();
    sscanf(argv[1], "--threads=%d", &n);
    FILL(p, n); // out-of-bounds: "--threads=33"
    if (sscanf(argv[2], "%d", &n) != 1 && !strcmp(argv[2], "all"))
        FILL(p, 64); // out-of-bounds: "all"
    char *end;
    strtol(argv[3], &end, 10);
    FILL(p, *end == 'k' ? 64 : 32); // unknown
}

SCENE(input_that_is_read_again)
{
    FILE *file = fopen(argv[1], "r");
    int first, again;
    if (!file || fscanf(file, "%d", &first) != 1)
        return;
    rewind(file);
    fscanf(file, "%d", &again);
    int *p = buffer(first);
    FILL(p, again); // unknown: has had before
    char line[64];
    fgets(line, sizeof line, stdin);
    int *q = buffer(atoi(line));
    FILL(q, atoi(line));
    srand(1);
    int *r = buffer(rand() % 32 + 1);
    srand(1);
    FILL(r, rand() % 32 + 1); // unknown: has had before
}

SCENE(an_absent_argument_and_a_finished_stream)
{
    int *p = buffer();
    if (argc == 2 && !argv[1])
        FILL(p, 64);
    if (!argv[1])
        FILL(p, 64); // out-of-bounds
    cudaStreamSynchronize(0);
    if (cudaStreamQuery(0) == cudaErrorNotReady)
        FILL(p, 64); // unknown
}

SCENE(a_clamped_float_from_an_option)
{
    float given = 0;
    for (int c; (c = getopt(argc, argv, "p:")) != -1;)
        if (c == 'p')
            given = atof(optarg);
    float share = std::min(1.0f, std::max(0.0f, given));
    int *p = buffer_if(share > 0 && share < 1);
    RUN(32, if (share != 0 && share != 1) p[threadIdx.x] = 1);
    RUN(32, if (share != 0) p[threadIdx.x] = 1); // wild-access: option -p = "1"
}
